import hashlib

import numpy as np
import pandas as pd
import pytest

import relsql
from relsql.analysis.sample import Sample
from relsql.errors import DataError, UsageError
from relsql.store.hubs import hub_paths
from relsql.tasks.labels import parse_label
from relsql.tasks.task import Task

N = 600


def load(db, order=1):
    """Items in one shop each or none, with several tags and one of three regions."""
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"id": range(N), "size": rng.normal(size=N), "shop": rng.integers(60, size=N)})
    items["good"] = rng.normal(size=60)[items["shop"]] + items["size"] > 0
    sold = items[["id", "shop"]][20:]
    tags = pd.DataFrame({"id": rng.integers(N, size=3 * N), "tag": rng.integers(200, size=3 * N)})
    regions = pd.DataFrame({"id": range(N), "region": np.arange(N) % 3})
    db.add_objects("item", items.rename(columns={"shop": "aisle"})[::order], key="id")
    for name, table in {"shop": sold, "tag": tags, "region": regions}.items():
        db.add_links(f"has_{name}", table[::order], source={"item": "id"}, target={name: name})
    return sold, tags.drop_duplicates()


def sampled(db, share, seed=0, **hubs):
    task = Task.labelled(parse_label(db._store, db.catalog, "item.good"))
    with Sample(share, seed).of(db._store, task, hub_paths(db.catalog, task.type, **hubs)) as narrowed:
        return {int(key) for _, key in db._store.rows(narrowed.objects)}


def is_drawn(unit, share, seed):
    salt = np.random.default_rng(seed).integers(2**62)
    return int(hashlib.md5(f"{unit}:{salt}".encode()).hexdigest(), 16) < share * 2**128


@pytest.mark.parametrize("seed", [0, 1])
def test_whole_hubs_of_the_most_linked_path_with_hubs_enough_are_drawn(db, caplog, seed):
    sold, _ = load(db)
    units = {item: f"object:{item}" for item in range(N)} | {i: f"hub:{shop}" for i, shop in sold.to_numpy()}
    expected = {item for item, unit in units.items() if is_drawn(unit, 0.4, seed)}
    assert sampled(db, 0.4, seed) == expected
    assert f"{len(expected)} of the 600 labelled objects, drawn by whole hubs of has_shop" in caplog.text


def test_an_object_with_several_hubs_goes_with_its_largest(db):
    _, tags = load(db)
    tags = tags.assign(size=tags.groupby("tag")["id"].transform("size"), key=tags["tag"].astype(str))
    largest = tags.sort_values(["size", "key"], ascending=[False, True]).groupby("id")["key"].first()
    units = {item: f"hub:{largest[item]}" if item in largest else f"object:{item}" for item in range(N)}
    assert sampled(db, 0.3, paths="has_tag") == {item for item in units if is_drawn(units[item], 0.3, 0)}


def test_an_attribute_can_be_the_hub_and_with_too_few_hubs_objects_are_drawn(db, caplog):
    load(db)
    aisles = db.labels("item.aisle")
    kept = aisles.index.astype(int).isin(sampled(db, 0.5, paths=[], hubs="aisle"))
    assert 0 < kept.mean() < 1 and set(aisles[kept]).isdisjoint(aisles[~kept])
    assert sampled(db, 0.5, paths="has_region") == {i for i in range(N) if is_drawn(f"object:{i}", 0.5, 0)}
    assert "one by one" in caplog.text


@pytest.mark.parametrize(
    ("call", "options"), [("rank", {}), ("diagnose", {"trials": 50}), ("selection_bias", {"trials": 20})]
)
def test_past_the_limit_on_fetching_a_sample_is_offered_and_is_the_study_of_its_objects(call, options):
    with relsql.connect() as db, relsql.connect(threads=1) as reversed_db:
        load(db), load(reversed_db, -1)
        db._store.max_fetched = 2500
        with pytest.raises(
            UsageError, match=r"600 labelled objects .* 2,9\d\d links .* 2,500 rows .* 0.7 .*sample"
        ):
            getattr(db, call)("item.good", **options)
        result = getattr(db, call)("item.good", sample=0.5, **options)
        where = f"CAST(key AS INTEGER) IN {tuple(sampled(reversed_db, 0.5))}"
        pd.testing.assert_frame_equal(
            result, getattr(reversed_db, call)("item.good", where=where, **options), rtol=1e-3
        )


def test_a_wrong_or_empty_sample_is_refused(db):
    load(db)
    for share in (0, 1.5, float("nan")):
        with pytest.raises(UsageError, match="sample is a share"):
            db.diagnose("item.good", sample=share)
    with pytest.raises(DataError, match="Take a larger share"):
        db.diagnose("item.good", sample=1e-9)
    assert len(sampled(db, 1)) == N


@pytest.mark.parametrize("command", ["rank", "diagnose", "bias"])
def test_the_commands_say_what_they_kept(cli, movies_file, command):
    run = cli(command, movies_file, "--label", "movie.receipts", "--sample", 0.5)
    assert run.status == 0 and "by whole hubs of made" in run.err
