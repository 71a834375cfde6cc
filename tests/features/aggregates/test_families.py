import logging
import re

import pandas as pd
import pytest

import relsql
from relsql.features.aggregates.builder import Builder
from relsql.tasks.labels import parse_label
from relsql.tasks.task import Task
from tests.features.aggregates.oracle import World

LINEAR = {"count", "n_links", "sum", "mean", "std", "min", "max", "share"}


def functions(names):
    return {name for text in names for name in re.findall(r"(\w+)\(", text)} - {"year", "length"}


def test_each_kind_of_attribute_gets_its_aggregates(shop):
    names = shop.feature_names("customer")
    assert names[:6] == ['"Home town"', "age", "length(tags)", "tags = 'new'", "tags = 'vip'", "old"]
    on_price = {"sum", "mean", "min", "max", "std", "skew", "median", "first", "last", "trend"}
    assert functions(name for name in names if "price" in name) == on_price
    on_kind = {"mode", "n_unique", "entropy", "share", "first", "last"}
    assert functions(name for name in names if "kind" in name) == on_kind
    assert {"count(bought)", "n_links(bought)", "sum(bought@amount)", "max(bought@year(on))"} <= set(names)
    assert functions(shop.feature_names("product", include="old")) == {"share", "any", "all", "first", "last"}


def test_identifiers_and_free_text_are_skipped_unless_named(db):
    frame = pd.DataFrame(
        {"k": range(200), "title": [f"t{i}" for i in range(200)], "imdbId": range(200), "paid": 1}
    )
    db.add_objects("movie", frame.assign(plot="long"), key="k", kinds={"plot": "text"})
    assert db.feature_names("movie") == ["paid"]
    assert db.feature_names("movie", include=["title", "imdbId"]) == ["title", "imdbId"]


def test_one_aggregate_is_enough_across_a_to_one_link(movies):
    assert movies.feature_names("movie", include="made") == [
        "count(made)",
        "mode(made.location)",
        "mean(made.founded)",
        "mean(made.employees)",
        "mode(made.listed)",
    ]
    assert not [name for name in movies.feature_names("studio", depth=2) if name.count("made") > 1]


def test_hop_back_paths_take_only_linear_aggregates(movies):
    assert functions(movies.feature_names("movie", depth=2, include="acted_in|person|acted_in")) <= LINEAR
    assert "median" in functions(movies.feature_names("movie", depth=2, include="acted_in|person|directed"))


def test_aggregates_and_windows_can_be_chosen(shop):
    options = {
        "cutoff": "2020-01-21",
        "aggregates": ["last", "time_since_last"],
        "include": ["amount", "(count)"],
    }
    found = shop.features("customer", window=["10 days", pd.Timedelta(weeks=3)], **options)
    assert found.loc["bob"].dropna().to_dict() == {
        "time_since_last(bought[last 21 days])": 15,
        "last(bought[last 21 days]@amount)": 2,
    }
    assert found.loc["ann", "last(bought[last 10 days]@amount)"] == 8


def test_a_link_within_a_type_is_followed_each_way():
    with World.random(0).database() as db:
        names = set(db.feature_names("movie", depth=2, include="(count)", exclude=["person", "studio"]))
    assert {
        "count(cites)",
        "count(cites:in)",
        "mean(cites:out.count(cites:in))",
        "sum(cites.count(cites))",
    } <= names
    assert "mean(cites.count(cites:in))" not in names


def test_include_and_exclude_take_attributes_links_types_and_paths(movies):
    def names(**options):
        return movies.feature_names("movie", depth=2, label="movie.receipts", **options)

    assert names(include="self", exclude="movie.released") == ["genre", "runtime"]
    assert all("founded" in name or "age" in name for name in names(include=["Founded", "person.age"]))
    assert names(exclude="person") == names(exclude=["acted_in", "directed", "produced"])
    assert set(names()) - set(names(exclude="made|studio|made")) == set(names(include="made|studio|made"))
    with pytest.raises(relsql.UsageError, match=r"in `exclude`\. Did you mean 'runtime'"):
        names(exclude="runtme")
    with pytest.raises(relsql.UsageError, match="Give a depth to have both"):
        movies.features("movie", ["runtime"], exclude="genre")


def test_named_features_come_before_enumerated_ones(movies):
    names = movies.feature_names("movie", ["runtime > 90", "runtime"], depth=0, exclude="released")
    assert names == ["runtime > 90", "runtime", "genre"]


def test_past_the_limit_the_most_promising_features_are_kept(movies, caplog):
    every = movies.feature_names("movie", depth=2)
    with caplog.at_level(logging.INFO, "relsql"):
        kept = movies.feature_names("movie", depth=2, max_features=61)
    assert "the 61 most promising are kept" in caplog.text
    assert kept == [name for name in every if name in kept]
    assert len(kept) == 61
    assert {"runtime", "mean(acted_in.age)", "mode(made.location)"} <= set(kept)
    assert "mean(acted_in.mean(directed.runtime))" in kept
    assert "max(acted_in.std(directed.runtime))" in set(every) - set(kept)
    assert movies.feature_names("movie", depth=7, max_features=61) == kept


def test_named_features_count_towards_the_limit_and_are_never_dropped(movies):
    named = ["skew(acted_in.age)", "std(acted_in.age)"]
    assert movies.feature_names("movie", named, depth=1, max_features=3) == [*named, "year(released)"]
    with pytest.raises(relsql.UsageError, match="names 2 features, and the limit is 1"):
        movies.features("movie", named, max_features=1)
    with pytest.raises(relsql.UsageError, match="depth must be"):
        movies.features("movie", depth=50)


def test_a_family_counts_the_values_that_it_rests_on(shop):
    builder = Builder.of(shop._store, Task.labelled(parse_label(shop._store, shop.catalog, "customer.big")))
    [family] = builder.families(2, include="age", exclude="self")
    assert (str(family.path), family.attribute, str(family.own)) == ("bought|product|bought", "age", "age")
    table = builder.table([family.walks(), family.ends(), family.reached()])
    assert [column.to_pylist() for column in table.columns] == [[1, 1, 0]] * 3
