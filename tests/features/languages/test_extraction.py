import datetime
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_svmlight_file

from relsql import DataError, UsageError, fdl
from tests.features.languages.worlds import found


@pytest.mark.parametrize(
    ("description", "message", "token"),
    [
        ("(AND word (next tag)", "ends too soon", ""),
        ("(next word tag)", "'tag' is unexpected", "tag"),
        ("(AND word ?)", "'\\?' is unexpected", "?"),
        ("word('open)", "A value is one word, or text in quotes", "("),
        ("(next:up word)", "Unknown direction", "up"),
        ("(next wrod)", "Did you mean 'word'", "wrod"),
        ("(nxet word)", "Did you mean 'next'", "nxet"),
        ("(in word)", "of sentence", "word"),
        ("next", r"write \(next key\)", "next"),
        ("(next other)", "needs `pairs`", "other"),
        ("@p", "inside a role", "p"),
        ("(next " * 65 + "word" + ")" * 65, "65 deep, and the limit is 64", "next"),
        ("(next " * 9000 + "word" + ")" * 9000, "9,000 deep", "next"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_points_at_its_token(text_db, description, message, token):
    with pytest.raises(UsageError, match=message) as error:
        text_db.extract("token", description)
    *_, line, carets = str(error.value).split("\n")
    assert line[carets.index("^") : len(carets)] == token


def test_the_deepest_description_runs(text_db):
    deepest = "(next:both " * 64 + "word" + ")" * 64
    assert text_db.extract("token", deepest, label="token.tag").matrix.nnz == 7


def test_the_widest_conjunction_runs(text_db):
    assert text_db.extract("token", f"(AND {'tag ' * 64})").names == ["tag(D)", "tag(N)", "tag(V)"]
    with pytest.raises(UsageError, match="65 parts, and the limit is 64"):
        text_db.extract("token", f"(AND {'tag ' * 65})")


def test_equivalent_spellings_give_one_feature(text_db):
    spellings = [
        "(AND word tag)",
        "(and TAG, (AND * word))",
        '(AND "word"(dog) tag word)',
        "(AND tag word word)",
    ]
    assert text_db.extract("token", spellings).names == text_db.extract("token", spellings[0]).names
    grounded = ["loudness(60.0)", "votes(3.7)", "noun(TRUE)", "(next:out id(t2))"]
    assert text_db.extract("token", grounded).names == ["(next key(t2))", "loudness(60)", "noun(true)"]


def test_any_name_and_value_parse_back(db):
    rng, marks = random.Random(0), "ab1 \t\n\0'\"()*,:@\\%-\x85\xa0\u2003\u200bé語"
    values = ["__step_1", *sorted({"".join(rng.choices(marks, k=rng.randint(0, 4))) for _ in range(500)})]
    names = ["a b", "AND", 'x"', "NOT"]
    db.add_objects("t", pa.table({"id": range(len(values)), **dict.fromkeys(names, values)}), key="id")
    for name in names:
        rows = list(db.extract("t", '"' + name.replace('"', '""') + '"').frame.itertuples(index=False))
        assert len(rows) == len(values)
        for key, feature in rows:
            assert (fdl.parse(feature).value, str(fdl.parse(feature))) == (values[int(key)], feature)
        for key, feature in [rows[0], *rng.sample(rows, 8)]:
            assert db.extension("t", feature) == [key]


def test_a_huge_output_is_refused_with_its_estimate(db):
    members = pd.DataFrame({"id": range(30_000), "club": 0})
    db.add_links("in", members, source={"person": "id"}, target={"club": "club"})
    with pytest.raises(UsageError, match=r"could generate 9\.0e\+08 active features.*\(in \(in key\)\)"):
        db.extract("person", ["key", "(in (in key))"])
    assert db.extract("person", "(in (in key))", keys=[7]).matrix.nnz == 30_000
    assert db.extract("person", "(in (in (in key)))").matrix.nnz == 30_000
    with pytest.raises(UsageError, match=r"9\.0e\+08 pairs"):
        db.extract("person", "key", pairs="*")


def test_the_label_and_its_source_never_show_on_their_own_example(text_db, caplog):
    own = ["tag", "noun", "(AND word tag)", "(next (next:in tag))"]
    assert text_db.extract("token", own, label="token.noun").names == []
    assert "hidden on the example itself" in caplog.text
    neighbours = text_db.extract("token", "(next tag)", label="token.tag")
    assert (neighbours.reads_labels, neighbours.names) == (True, ["(next tag(N))", "(next tag(V))"])
    with pytest.raises(UsageError, match="gives that label away"):
        text_db.extract("token", "(in (in tag))", label="token.tag", values="count")
    assert text_db.extract("token", "(in mood)", within="in", label="sentence.mood").names == []


def test_instances_may_be_named_by_either_end(text_db):
    for type in ("token", "sentence"):
        result = text_db.extract(type, "tag", within="in", values="count", where="mood = 'up'")
        assert found(result) == {"s1": {"tag(D)": 1, "tag(N)": 1, "tag(V)": 1}, "s3": {}}


def test_instances_over_a_many_to_many_link(movies):
    by_member, by_instance = (
        movies.extract(type, "gender", within="acted_in") for type in ("person", "movie")
    )
    assert by_member.keys == by_instance.keys == movies.extension("movie", "*")


@pytest.fixture
def family(db):
    facts = {"father": ["ab", "ac", "be"], "brother": ["bc", "cb"], "uncle": ["ce"]}
    for name, pairs in facts.items():
        db.add_links(
            name, pd.DataFrame(map(list, pairs), columns=["x", "y"]), source={"p": "x"}, target={"p": "y"}
        )
    return db


def test_pairs(family):
    generators = ["(brother (father other))", "(uncle other)", "(father other)", "(other (father *))"]
    result = family.extract("p", generators, pairs=["uncle", "father"], label="uncle")
    assert list(result.labels) == [False, False, False, True]
    assert found(result) == {
        ("a", "b"): {"(father other)": 1, "(other (father *))": 1},
        ("a", "c"): {"(father other)": 1},
        ("b", "e"): {"(father other)": 1},
        ("c", "e"): {"(brother (father other))": 1},
    }
    which = family.extract("p", generators[:3], pairs=["uncle", "father"])
    assert (list(which.labels), which.names) == (["father"] * 3 + ["uncle"], [generators[0]])
    assert family.extract("p", "(brother:in other)", pairs="brother").names == []
    listed = [("c", "e"), ("a", "e")]
    for pairs in (listed, pd.DataFrame(listed), np.array(listed), iter(listed)):
        assert family.extension("p", generators[0], pairs=pairs) == listed[:1]
    assert family.extract("p", "key", pairs=[]).frame.empty


def test_wrong_pairs(family):
    family.derive_links("grandfather", "p", "father:out|p|father:out")
    with pytest.raises(UsageError, match="derived from father"):
        family.extract("p", "(grandfather *)", pairs="father")
    with pytest.raises(DataError, match="No p has the key 'z'"):
        family.extract("p", "key", pairs=[("a", "z")])
    with pytest.raises(UsageError, match="rows of"):
        family.extract("p", "key", pairs=[1, 2])
    with pytest.raises(UsageError, match="labels of pairs"):
        family.extract("p", "key", label="father")
    family.derive_links("parent", "p", "father:out")
    with pytest.raises(DataError, match="both father and parent"):
        family.extract("p", "key", pairs=["father", "parent"])


def test_timed_pairs_see_only_earlier_links(db):
    days = [datetime.date(2020, 1, day) for day in (1, 2, 2, 3)]
    calls = pd.DataFrame({"x": list("abac"), "y": list("bccd"), "on": days})
    db.add_links("called", calls, source={"p": "x"}, target={"p": "y"}, time="on")
    assert found(db.extract("p", "(called:both key)", pairs="called"))["a", "c"] == {
        "(called:both key(b))": 1
    }
    assert db.extension("p", "(called (called other))", pairs=[("a", "d", day) for day in days]) == []
    assert db.extension("p", "(called (called other))", pairs=[("a", "c", days[3])]) == [("a", "c")]
    with pytest.raises(UsageError, match="would see the future"):
        db.extract("p", "key", pairs="*", label="called")


def test_timed_neighbours_labels_need_known_at(db):
    loans = pd.DataFrame({"id": [1, 2, 3], "made": [1, 2, 9], "closed": [5, 6, 12], "bad": ["y", "n", "n"]})
    db.add_objects("loan", loans, key="id", time="made")
    db.add_links("at", loans[["id"]].assign(bank="b"), source={"loan": "id"}, target={"bank": "bank"})
    with pytest.raises(UsageError, match="known_at"):
        db.extract("loan", "(at (at bad))", label="loan.bad")
    db.add_objects("loan", loans, key="id", time="made", known_at={"bad": "closed"}, replace=True)
    assert list(db.extract("loan", "(at (at bad))", label="loan.bad").frame["key"]) == ["3", "3"]


def test_a_timed_hub_costs_no_more_than_its_links(db):
    sales = pd.DataFrame({"id": range(30_000), "day": range(30_000), "shop": 0})
    db.add_objects("sale", sales.assign(item=sales["id"] // 10_000), key="id", time="day")
    db.add_links("at", sales[["id", "shop"]], source={"sale": "id"}, target={"shop": "shop"})
    assert db.extract("sale", "(at (at item))").matrix.sum(axis=0).tolist() == [[29_999, 19_999, 9_999]]
    with pytest.raises(UsageError, match="could generate"):
        db.extract("sale", "(at (at item))", values="count")


def test_weights_must_be_probabilities(text_db):
    with pytest.raises(DataError, match="probability on every link, but one has 2"):
        text_db.extract("token", "(next word)", weights={"next": "p"})


def test_a_lexicon_gives_test_data_the_training_columns(text_db, tmp_path):
    train = text_db.extract("token", ["word", "tag"], where="key <> 't3'", min_count=2)
    assert train.names == ["tag(D)", "tag(N)", "word(dog)"]
    train.lexicon.save(tmp_path / "lexicon.json")
    for lexicon in (train.lexicon, tmp_path / "lexicon.json", train.names):
        test = text_db.extract("token", ["tag", "word"], keys=["t3", "t2"], lexicon=lexicon, min_count=2)
        assert (test.lexicon, test.matrix.toarray().tolist()) == (train.lexicon, [[0, 0, 0], [0, 1, 1]])
    with pytest.raises(UsageError, match="made with values='binary'"):
        text_db.extract("token", "word", values="count", lexicon=train.lexicon)
    (tmp_path / "other.json").write_text("[1]")
    with pytest.raises(DataError, match="not a lexicon"):
        text_db.extract("token", "word", lexicon=tmp_path / "other.json")


@pytest.mark.parametrize(
    ("label", "numbers"),
    [
        ("token.tag", [1, 2, 3, 1, 2]),
        ("token.noun", [0, 1, 0, 0, 1]),
        ("token.votes / 2", [0.5, 1, 1.5, 2, 2]),
        (None, [0] * 5),
    ],
)
def test_svmlight_reads_back(text_db, tmp_path, label, numbers):
    options = {"label": label, "values": "count", "weights": {"next": "p"}}
    result = text_db.extract("token", ["(next word)", "(next:in word(dog))"], **options)
    result.to_svmlight(tmp_path / "x.svm")
    matrix, labels = load_svmlight_file(tmp_path / "x.svm", zero_based=False)
    assert (matrix.toarray().tolist(), list(labels)) == (result.matrix.toarray().tolist(), numbers)


def test_the_sql_stands_alone(text_db):
    [sql] = text_db.extraction_sql("token", "(AND word (next tag))", where="votes > 1").values()
    assert sorted(text_db.sql_rows(sql)[1]) == [("t2", "V", "dog"), ("t4", "N", "a")]


def test_the_kernel_of_a_product_too_large_to_list(db):
    bags = pa.table({"id": [0, 1], **{name: [np.arange(1000), np.arange(990, 2000)] for name in "abc"}})
    db.add_objects("bag", bags, key="id")
    with pytest.raises(UsageError, match="could generate"):
        db.extract("bag", "(AND a b c)")
    assert db.kernel("bag", "(AND a b c)", [0], [1, 0]).tolist() == [[10**3, 1000**3]]


def test_how_a_result_is_shown(db):
    db.add_objects("t", pa.table({"id": [1, 2], "a": ["<b>", "<b>"]}), key="id")
    result = db.extract("t", "a")
    assert repr(result) == "2 examples x 1 features, 2 active. The commonest:\n         2  a(<b>)"
    assert "a(&lt;b&gt;)" in result._repr_html_()
    assert db.extract("t", "a", where="false").matrix.shape == (0, 0)


def test_extracted_features_get_p_values_that_hold(movies):
    result = movies.extract("movie", ["genre", "(made location)"], label="movie.receipts", min_count=20)
    ranked = movies.rank("movie.receipts", features=result)
    assert set(ranked["feature"]) == set(result.names)
    on_studios = ranked[ranked["feature"].str.startswith("(made")]
    assert on_studios["p_naive"].min() < 0.001
    assert on_studios["p_adjusted"].min() > 0.05


def test_following_the_target_link_elsewhere_is_pointed_out(text_db, caplog):
    assert text_db.extract("token", "(other (next *))", pairs="next").reads_labels
    assert "next shows other pairs' labels" in caplog.text


@pytest.mark.parametrize("values", ["binary", "count"])
def test_a_matrix_larger_than_memory_is_built_in_scratch_files(movies, monkeypatch, values):
    generators = ["genre", "(made key)", "(AND genre (acted_in gender))", "(acted_in key)"]
    expected = movies.extract("movie", generators, values=values).matrix
    monkeypatch.setattr(type(movies._store), "memory_budget", 1000)
    monkeypatch.setattr("relsql.features.languages.assembly._STRIPE", 5000)
    found = movies.extract("movie", generators, values=values).matrix
    assert (found != expected).nnz == 0 and found.has_canonical_format
    owner = found.data
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    assert isinstance(owner, np.memmap)
