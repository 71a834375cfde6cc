import pandas as pd
import pytest

import relsql
from relsql.tasks.labels import parse_label
from relsql.tasks.leaks import Leaks, known_at


@pytest.fixture(scope="module")
def loans():
    columns = ["id", "amount", "repaid", "fees", "opened", "closed", "score", "scored"]
    derived = {"loss": "amount - repaid", "bad": "loss > 0", "large": "amount > 5", "term": "closed - opened"}
    with relsql.connect() as db:
        db.add_objects(
            "loan",
            pd.DataFrame([range(8)], columns=columns),
            key="id",
            time="opened",
            outcomes=["repaid", "fees"],
            known_at={"repaid": "closed", "score": "scored", "fees": "opened"},
            derive=derived,
        )
        links = pd.DataFrame({"a": [0], "b": ["x"], "amount": [1], "late": [True]})
        db.add_links("loan", links, source={"loan": "a"}, target={"client": "b"}, outcomes=["late"])
        yield db


def hidden(db, label=None, allow=None, family="object_types"):
    leaks = Leaks.of(db.catalog, label and parse_label(db._store, db.catalog, label), allow)
    return leaks.hidden(getattr(db.catalog, family)["loan"])


def test_outcomes_hide_what_is_derived_from_them_and_when_they_became_known(loans):
    assert hidden(loans).keys() == {"repaid", "fees", "loss", "bad", "closed", "term"}


def test_a_label_hides_its_sources_and_all_that_is_derived_from_them(loans):
    reasons = hidden(loans, "loan.bad")
    assert reasons.keys() - hidden(loans).keys() == {"amount", "large"}
    assert (reasons["bad"], reasons["amount"]) == ("is the label", "is a source of the label")


def test_a_link_of_the_same_name_has_its_own_rules(loans):
    assert hidden(loans, "loan.bad", family="link_types") == {"late": "is an outcome"}


def test_an_outcome_can_be_allowed_unless_it_gives_the_label_away(loans):
    assert hidden(loans, allow="loan.repaid").keys() == {"fees"}
    assert hidden(loans, allow="term").keys() == hidden(loans).keys() - {"term"}
    assert "fees" not in hidden(loans, "loan.bad", "FEES")
    with pytest.raises(relsql.UsageError, match=r"loan\.closed gives the label away"):
        hidden(loans, "loan.bad", "closed")
    with pytest.raises(relsql.UsageError, match="Did you mean 'fees'"):
        hidden(loans, allow="fee")


def test_a_value_waits_for_all_its_sources_and_a_time_stamp_for_itself(loans):
    loan = loans.catalog.object_types["loan"]
    assert known_at(loan, ["bad", "score"]) == ["closed", "scored"]
    assert known_at(loan, ["term"]) == ["closed"]
    assert known_at(loan, ["large", "opened"]) == []


def hidden_by(db, label):
    return (
        Leaks.of(db.catalog, parse_label(db._store, db.catalog, label))
        .of_label(db.catalog.object_types["film"])
        .keys()
    )


def test_columns_computed_from_one_dropped_column_hide_each_other(db, tmp_path):
    films = pd.DataFrame({"id": [1, 2], "gross": [5, 1], "cost": [1, 2], "year": [1990, 2001]})
    compute = {"hit": "gross > 2", "twice": "2 * gross", "size": "ln(twice)", "dear": "cost > 1"}
    keep = ["hit", "size", "dear", "year"]
    db.add_objects("film", films, key="id", compute=compute, keep=keep, derive={"large": "size > 1"})
    assert hidden_by(db, "film.hit") == hidden_by(db, "film.large") == {"hit", "size", "large"}
    assert hidden_by(db, "film.dear") == {"dear"}
    with relsql.connect() as copy:
        copy.load(db.export(tmp_path / "copy"))
        assert hidden_by(copy, "film.hit") == {"hit", "size", "large"}
    db.add_attributes("film", films, key="id", keep="gross")
    assert hidden_by(db, "film.hit") == hidden_by(db, "film.gross > 3") == {"hit", "size", "large", "gross"}


@pytest.mark.parametrize(("where", "expected"), [("fact = 'cost'", {"hit"}), ("value > 2", {"hit", "other"})])
def test_different_facts_in_one_column_are_different_sources(db, tmp_path, where, expected):
    (tmp_path / "films.csv").write_text("id\n1\n")
    (tmp_path / "facts.csv").write_text("id,fact,value\n1,gross,5\n1,cost,1\n")
    entries = [
        f'[[attributes]]\ntype = "film"\nfile = "facts.csv"\nkey = "id"\nwhere = "{rows}"\n'
        f'compute = {{ {name} = "value > 2" }}\nkeep = "{name}"\n'
        for name, rows in (("hit", "fact = 'gross'"), ("other", where))
    ]
    (tmp_path / "m.toml").write_text('[objects.film]\nfile = "films.csv"\nkey = "id"\n' + "".join(entries))
    db.load(tmp_path / "m.toml")
    assert hidden_by(db, "film.hit") == expected
