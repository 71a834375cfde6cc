"""Copies of the label, and of its sources and outcomes, are hidden wherever they are and however coded."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import relsql
from relsql.learn import AggregateFeatures

CODINGS = [
    lambda hit: hit,
    lambda hit: hit.astype(int),
    lambda hit: 1.0 - hit,
    lambda hit: np.where(hit, "yes", "no"),
]


def planted(db, seed, n=600):
    """A label of pure noise, `hit`, with copies of it and of its source, and columns derived from those."""
    rng = np.random.default_rng(seed)
    gross = rng.random(n)
    films = pd.DataFrame(
        {"id": range(n), "studio": rng.integers(0, n // 5, n), "train": np.arange(n) < n // 2}
    )
    showings = pd.DataFrame({"id": range(2 * n), "film": rng.permutation(np.tile(range(n), 2))})
    tickets = pd.DataFrame({"id": range(2 * n), "showing": range(2 * n), "film": showings["film"]})

    def copies(film):
        values = [CODINGS[rng.integers(4)](gross[film] > 0.5), gross[film].astype("float32") * 1000]
        names = rng.permutation(["a", "b", "c"])
        return {names[0]: values[0], names[1]: values[1], names[2]: rng.random(len(film))}, names[1]

    own, _ = copies(films["id"])
    db.add_objects(
        "film", films[["id", "train"]].assign(gross=gross, **own), key="id", derive={"hit": "gross > 0.5"}
    )
    ends = {"source": {"studio": "studio"}, "target": {"film": "id"}}
    db.add_links("made", films[["id", "studio"]].assign(**copies(films["id"])[0]), **ends)
    for name, rows, parent in (("showing", showings, "film"), ("ticket", tickets, "showing")):
        columns, amount = copies(rows["film"])
        db.add_objects(name, rows[["id"]].assign(**columns), key="id", derive={"large": f"{amount} > 400"})
        db.add_links(f"{name}_of", rows[["id", parent]], source={name: "id"}, target={parent: parent})
    y = db.labels("film.hit")
    return y, y.index.astype(int) < n // 2


def table_routes(db, y, train, folder):
    options = {"depth": 2, "label": "film.hit", "neighbor_labels": "train"}
    yield db.features("film", **options)
    db.write_features(folder / "f.parquet", db.task("film.gross > 0.5"), depth=2)
    yield pd.read_parquet(folder / "f.parquet").set_index("key")
    yield db.sql(db.feature_sql(db.task(y, type="film"), depth=2)).set_index("key")
    transformer = AggregateFeatures(db, "film", **options | {"neighbor_labels": True})
    yield pd.DataFrame(transformer.fit(y.index[train], y[train]).transform(y.index))


def test_noise_stays_noise_on_held_out_rows_by_every_route(db, tmp_path):
    y, train = planted(db, 0)
    for features in table_routes(db, y, train, tmp_path):
        X = pd.get_dummies(features).astype(float).dropna(axis=1, how="all")
        model = HistGradientBoostingClassifier(max_iter=20, max_bins=32).fit(X[train], y[train])
        # The standard error of an AUC on 300 rows is .033.
        assert abs(roc_auc_score(y[~train], model.predict_proba(X[~train])[:, 1]) - 0.5) < 0.1


def test_rank_finds_nothing_in_the_copies(db):
    planted(db, 1, n=200)
    assert "holds" not in set(db.rank("film.hit", depth=2)["verdict"])


@pytest.fixture
def films(db):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(60), "studio": list("abc") * 20, "hit": rng.random(60) < 0.5})
    rows["takings"], rows["cost"] = rng.random(60), rng.random(60)
    links = rows.rename(columns={"takings": "money"}).astype({"hit": int})
    db.add_links("made", links, source={"studio": "studio"}, target={"film": "id"})
    blanked = rows[["id", "takings"]].assign(hit=rows["hit"].where(rows["id"] < 40))
    db.add_attributes("film", blanked, key="id", outcomes=["takings"])
    return db


def test_a_copy_is_hidden_with_a_notice_though_test_labels_are_blank(films, caplog):
    names = " ".join(films.feature_names("film", label="film.hit"))
    assert "@cost" in names and "hit" not in names and "money" not in names
    assert "made.hit repeats film.hit, so no feature reads it" in caplog.text
    assert "made.money repeats film.takings" in caplog.text


def test_a_copy_is_refused_by_name_unless_it_is_allowed(films):
    with pytest.raises(relsql.UsageError, match=r"made\.money repeats film\.takings.*allow="):
        films.features("film", "mean(made@money)")
    for allow in ("made.money", "takings"):
        assert films.features("film", "mean(made@money)", allow=allow).notna().all(axis=None)


def test_what_agrees_with_the_label_on_a_few_hubs_alone_is_no_copy(db):
    films = pd.DataFrame({"id": range(400), "studio": np.arange(400) % 4})
    db.add_objects("film", films[["id"]].assign(hit=films["studio"] < 2), key="id")
    db.add_objects("studio", pd.DataFrame({"id": range(4), "big": [True, True, False, False]}), key="id")
    db.add_links("made", films, source={"studio": "studio"}, target={"film": "id"})
    assert "mode(made.big)" in db.feature_names("film", label="film.hit")


def test_a_link_that_was_made_from_the_label_is_not_followed(db):
    films = pd.DataFrame({"id": range(6), "genre": list("ab") * 3, "studio": list("xyz") * 2})
    db.add_objects("film", films, key="id", entities=["genre", "studio"])
    names = " ".join(db.feature_names("film", depth=2, label="film.genre = 'a'"))
    assert "studio" in names and "genre" not in names


def strongest(db, task):
    """The greatest correlation of the label with a default feature, or with its being missing."""
    X, y = db.features(task), db.labels(task).astype(float)
    columns = pd.concat([pd.get_dummies(X).astype(float).fillna(0), X.isna().add_prefix("no ")], axis=1)
    return columns.loc[:, columns.nunique() > 1].astype(float).corrwith(y).abs().max()


@pytest.mark.parametrize(
    ("label", "name", "coding"),
    [
        ("hit", "flag", lambda hit, gross: np.where(hit, "Y", None)),
        ("hit", "bonus", lambda hit, gross: np.where(hit, gross, np.nan)),
        ("hit", "flag", lambda hit, gross: np.where(hit, np.where(gross > 0.5, "Yes", "yes"), "no")),
        ("hit", "Hit", lambda hit, gross: hit ^ (np.arange(len(hit)) == 7)),
        ("gross", "rounded", lambda hit, gross: gross.round(2)),
    ],
)
def test_a_copy_may_be_blank_for_no_or_untidy_or_rounded(db, label, name, coding):
    rng = np.random.default_rng(0)
    films = pd.DataFrame({"id": range(200), "hit": rng.random(200) < 0.5, "gross": rng.random(200)})
    db.add_objects("film", films, key="id")
    links = pd.DataFrame({"id": range(200), "studio": rng.integers(0, 9, 200)})
    links[name] = coding(films["hit"].to_numpy(), films["gross"].to_numpy())
    db.add_links("made", links, source={"studio": "studio"}, target={"film": "id"})
    assert strongest(db, db.task(f"film.{label}")) < 0.3


def test_a_strong_predictor_is_no_copy(db):
    rng = np.random.default_rng(0)
    skill, hit = rng.random(200), rng.random(200) < 0.5
    films = {"id": range(200), "hit": hit, "praised": hit ^ (skill < 0.03), "skill": skill}
    db.add_objects("film", pd.DataFrame(films).assign(gross=skill + rng.normal(0, 0.01, 200)), key="id")
    assert "praised" in db.feature_names("film", label="film.hit")
    assert "skill" in db.feature_names("film", label="film.gross")


@pytest.mark.parametrize("label", ["sale.mode(has.name) = 'void'", "sale.state = 'v'"])
def test_a_table_of_codes_does_not_give_the_label_away(db, label):
    rng = np.random.default_rng(0)
    code = rng.integers(0, 3, 200)
    sales = pd.DataFrame({"id": range(200), "x": rng.random(200), "state": np.array(list("opv"))[code]})
    db.add_objects("sale", sales if "state" in label else sales.drop(columns="state"), key="id")
    codes = {"id": range(3), "name": ["open", "paid", "void"], "days": [1, 2, 30]}
    db.add_objects("status", pd.DataFrame(codes), key="id")
    db.add_links("has", sales[["id"]].assign(code=code), source={"sale": "id"}, target={"status": "code"})
    assert db.feature_names(db.task(label), depth=2) == ["x"]
    with pytest.raises(relsql.UsageError, match=r"The link has .* so no feature follows it"):
        db.features(db.task(label), "mean(has.days)")


def test_a_table_of_labels_that_was_loaded_too_is_no_feature(db):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"who": np.repeat(range(60), 4), "t": [1, 2, 3, 4] * 60, "gone": rng.random(240) < 0.5}
    )
    loaded = rows.assign(shop="s", spent=rng.random(240))
    db.add_links("reviewed", loaded, source={"customer": "who"}, target={"shop": "shop"}, time="t")
    task = db.task(rows, type="customer", horizon=1)
    assert strongest(db, task) < 0.3
    assert any("spent" in name for name in db.feature_names(task))
