"""The raw figures, reversals, the short list, and the sentences made of them. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest

from relsql.report.sentences import finding_sentence, findings

LABEL = "movie.receipts"


def add_table(db, **columns):
    frame = pd.DataFrame(columns)
    db.add_objects("patient", frame.assign(id=range(len(frame))), key="id")


def test_the_raw_figures_are_those_of_the_printed_condition(movies):
    rows = movies.rank(LABEL, exclude=["produced", "acted_in"]).dropna(subset="z")
    table, label = movies.features("movie", rows["condition"].tolist()), movies.labels(LABEL).astype(float)
    for row in rows.itertuples():
        sides = label.groupby(table[row.condition].astype("boolean")).agg(["size", "mean"])
        assert [row.n_false, row.mean_if_false, row.n_true, row.mean_if_true] == pytest.approx(
            sides.to_numpy().ravel()
        )
        assert row.feature.startswith(row.input)
        assert row.binary or abs(row.n_true - row.n_false) < row.n_known / 2


@pytest.mark.parametrize(("options", "turn"), [({"given": "ward"}, "ward"), ({}, "sharing a ward")])
def test_a_reversal_is_flagged_and_said(db, options, turn):
    """Sicker wards treat more, so the treated die more often, though treatment helps in every ward."""
    rng = np.random.default_rng(0)
    ward = rng.integers(12, size=3000)
    treated = rng.random(3000) < 0.1 + 0.07 * ward
    add_table(
        db,
        ward=[f"w{each}" for each in ward],
        treated=treated,
        dead=rng.random(3000) < 0.15 + 0.07 * ward - 0.15 * treated,
    )
    result = db.rank("patient.dead", **options)
    row = result.set_index("attribute").loc["treated"]
    assert (row["verdict"], row["reversed"], row["reversed_by"]) == ("holds", True, turn)
    [found] = (each for each in findings(result) if each.feature == "treated")
    dead = round(row["mean_if_true"] * treated.sum())
    assert found.sentence.startswith(
        f"Patients whose treated is true are more often dead: {dead} of {treated.sum():,} ("
    )
    assert found.caveats == [f"But once {turn} is allowed for, it goes the other way."]


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("is_readmitted", [False, True], "are more often readmitted: 40 of 40, against 0 of 40."),
        ("target", [0, 1], "more often have target = 1: 40 of 40"),
        ("grade", list("0001111122"), "less often have grade = 0: 0 of 40"),
        ("left", pd.date_range("2020-01-01", periods=4), "have a later left on average: 2020-01-03 over 40,"),
    ],
)
def test_each_kind_of_label_is_said_in_words(db, name, values, said):
    dose = 40.1 + np.arange(80) / 100_000
    add_table(db, dose=dose, **{name: pd.Series(values).repeat(80 // len(values)).to_numpy()})
    result = db.rank(f"patient.{name}", method="chi_square")
    row = result.iloc[0].copy()
    assert row["description"] == "dose is above about 40.1"
    row["description"] = "ward's number of beds is above 1"
    assert finding_sentence(row, result.attrs).startswith(f"Patients whose ward has 2 or more beds {said}")


def test_a_count_is_not_tested_given_a_near_copy_of_itself(db):
    rng = np.random.default_rng(0)
    stays = rng.poisson(3, 600)
    add_table(db, cost=stays / 3 + rng.normal(size=600))
    for name, counts in {"stayed": stays, "billed": stays + (rng.random(600) < 0.05)}.items():
        pairs = pd.DataFrame({"patient": np.repeat(range(600), counts), "other": range(counts.sum())})
        db.add_links(name, pairs, source={"patient": "patient"}, target={f"{name}_at": "other"})
    result = db.rank("patient.cost")
    assert result["verdict"].tolist() == ["holds"] * 2
    assert (result["effect"] > 0).all()
    assert result["like"][1] == result["feature"][0]


def test_the_short_list_has_each_cause_once_and_folds_its_copies(db):
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(1500, 6))
    columns = {
        f"{name}{copy}": causes[:, i] + rng.normal(size=1500) / 20
        for i, name in enumerate("abcxyz")
        for copy in range(3)
    }
    add_table(db, cost=causes[:, :3] @ [0.8, 0.4, 0.2] + rng.normal(size=1500), **columns)
    found = findings(db.rank("patient.cost"))
    assert [each.feature[0] for each in found] == list("abc")
    assert [[name[0] for name in each.like] for each in found] == [["a", "a"], ["b", "b"], ["c", "c"]]
    assert "have a higher cost on average" in found[0].sentence


def test_a_length_of_time_is_said_with_its_unit(db):
    days = pd.to_timedelta(np.random.default_rng(0).integers(300, size=(2, 60)).ravel(), "D")
    born, seen = np.split((pd.Timestamp("2020-01-01") - days).to_numpy(), 2)
    db.add_objects(
        "patient",
        pd.DataFrame({"id": range(60), "at": pd.Timestamp("2021"), "born": born, "cost": range(60)}),
        key="id",
        time="at",
    )
    visits = pd.DataFrame({"patient": range(60), "clinic": 0, "at": seen})
    db.add_links(
        "clinic_visit", visits, source={"patient": "patient"}, target={"clinic": "clinic"}, time="at"
    )
    said = db.rank("patient.cost").set_index("attribute")["description"]
    assert said["born"].startswith("time in days since born is above")
    assert said["(timing)"].startswith("time in days since the")
