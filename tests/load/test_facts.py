import pytest

from relsql import DataError

FACTS = r"""% a comment, with (brackets).
:- modeh(1, good(+thing)).
parent(tom, bob).  parent(tom,'Liz O''Hara'). parent(tom, bob).
/* several
   lines */ parent( bob ,
   ann )
male(tom). male(bob).   # no full stop is needed
age(tom, 70). age(bob, 41.5).
likes(tom, tea). likes(tom, "50% a, b"). likes(bob, 'it\'s').
gave(tom, ann, 3). code(tom, 007).
"""


def test_each_arity(db, tmp_path):
    (tmp_path / "family.txt").write_text(FACTS)
    db.load(tmp_path / "family.txt")
    assert db.extension("object", "male") == ["tom", "bob"]
    assert db.catalog.link_type("parent").n_links == 3
    assert db.catalog.object_type("object").attribute("age").kind == "numeric"
    generators = ["age", "code", "likes", "(parent key)", "(gave_arg1 (AND arg3 (gave_arg2 key)))"]
    assert set(db.extract("object", generators, keys=["tom"]).names) == {
        "age(70)",
        "code(007)",
        "likes(tea)",
        "likes('50% a, b')",
        "(parent key(bob))",
        "(parent key('Liz O''Hara'))",
        "(gave_arg1 (AND (gave_arg2 key(ann)) arg3(3)))",
    }
    assert db.extension("object", """likes("it's")""") == ["bob"]


def test_negative_examples_and_declared_values(db, tmp_path):
    for ending, text in {"b": "shape(box). shape(a, box).", "f": "good(a).", "n": "good(b)."}.items():
        (tmp_path / f"x.{ending}").write_text(text)
    db.load(tmp_path, type="toy")
    result = db.extract("toy", "shape", label="toy.good")
    assert (result.keys, list(result.labels), result.names) == (["a", "b"], [True, False], ["shape(box)"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.pl": "p(a).\nq(X) :- p(X).\n"}, "line 2: 'q\\(X\\) :- p"),
        ({"x.pl": "p(a). p(f(b))."}, "line 1: 'p\\(f"),
        ({"x.pl": "p(a).\n\np('open).\n"}, "line 3"),
        ({"x.pl": "% nothing"}, "holds no facts"),
        ({"x.f": "p(a).", "x.n": "p(a)."}, "both a fact and a negative"),
        ({"x.n": "r(a, b)."}, "give them to extract as `pairs`"),
    ],
)
def test_what_is_no_ground_fact_is_refused(db, tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(DataError, match=message):
        db.load(tmp_path)


def test_kinship(db, data):
    loaded = db.load(data / "kinship" / "kinship.txt")
    assert (loaded.n_objects, loaded.n_links, len(db.catalog.link_types)) == (24, 112, 12)
