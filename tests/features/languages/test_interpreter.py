"""Extraction, extension, the mapping and the kernel against the plain interpreter, on random graphs."""

import itertools
import random
from functools import cache

import numpy as np
import pytest

from relsql import UsageError, fdl, rgf
from tests.features.languages.worlds import Interpreter, found, random_description, random_world, text

WEIGHTS = {"r": "p", "parent": "p"}
MODES = [
    {"roles": "some", "values": "binary"},
    {"roles": "all", "values": "binary"},
    {"roles": "some", "values": "count"},
    {"roles": "all", "values": "count", "weights": WEIGHTS},
    {"roles": "some", "values": "probability", "weights": WEIGHTS},
]
every_mode = pytest.mark.parametrize("mode", MODES, ids=lambda mode: f"{mode['roles']}-{mode['values']}")
both_readings = pytest.mark.parametrize("roles", ["some", "all"])


@cache
def loaded(seed, timed):
    world = random_world(seed)
    return world, world.database(timed)


def cases(name, count, timed=False, **options):
    rng = random.Random(str(name))
    for i in range(count):
        yield *loaded(i % 3, timed), random_description(rng, **options)


def interpreter(world, key, mode, **view):
    return Interpreter(world, key, mode["roles"], mode["values"], tuple(mode.get("weights", ())), **view)


def agree(result, expected, description):
    assert found(result) == {key: pytest.approx(row) for key, row in expected.items()}, text(description)


@every_mode
def test_extraction(mode):
    for world, db, d in cases(mode, 30):
        expected = {key: interpreter(world, key, mode).features(d) for key in world.objects}
        agree(db.extract("node", text(d), **mode), expected, d)


@every_mode
def test_a_few_keys_with_an_attribute_hidden(mode):
    for world, db, d in cases(("label", mode), 10):
        keys = ["k5", "k2", "k3"]
        expected = {key: interpreter(world, key, mode, hidden="a").features(d) for key in keys}
        result = db.extract("node", text(d), hide="a", keys=keys, **mode)
        assert result.keys == keys
        agree(result, expected, d)


@every_mode
def test_timed_examples_see_only_the_past(mode):
    for world, db, d in cases(("time", mode), 10, timed=True):
        expected = {key: interpreter(world, key, mode, timed=True).features(d) for key in world.objects}
        agree(db.extract("node", text(d), **mode), expected, d)


def test_long_timed_walks():
    rng = random.Random(0)
    for world, db, inner in cases("walks", 25, timed=True, depth=2):
        d = "role", "s:both", ("role", rng.choice(["s:both", "r", "parent"]), inner)
        views = {key: Interpreter(world, key, timed=True, hidden="a") for key in world.objects}
        result = db.extract("node", text(d), label="node.a", keys=list(views))
        agree(result, {key: view.features(d) for key, view in views.items()}, d)


@every_mode
def test_instances(mode):
    for world, db, d in cases(("within", mode), 6):
        expected = {g: interpreter(world, "k0", mode).features(d, keys) for g, keys in world.groups.items()}
        agree(db.extract("node", text(d), within="in", **mode), expected, d)


@every_mode
def test_pairs_with_their_link_hidden(mode):
    for world, db, d in cases(("pairs", mode), 8, names=("a", "other", "other")):
        pairs = list(itertools.permutations(world.objects, 2))
        result = db.extract("node", text(d), pairs="*", label="r", **mode)
        agree(
            result,
            {(x, y): interpreter(world, x, mode, other=y, target="r").features(d) for x, y in pairs},
            d,
        )
        assert list(result.labels) == [
            any(link[:3] == ("r", *pair) for link in world.links) for pair in pairs
        ]


@both_readings
@pytest.mark.parametrize("timed", [False, True])
def test_extension(roles, timed):
    for world, db, d in cases(("extension", roles), 20, timed):
        expected = [key for key in world.objects if Interpreter(world, key, roles, timed=timed).holds(d, key)]
        assert db.extension("node", text(d), roles=roles) == expected, text(d)


def test_a_name_parses_back_to_where_it_is_active():
    for _, db, d in cases("names", 12):
        rows = found(db.extract("node", text(d)))
        for name in sorted({name for row in rows.values() for name in row})[::7][:3]:
            assert str(fdl.parse(name)) == name
            assert db.extension("node", name) == [key for key, row in rows.items() if name in row]
            assert fdl.subsumes(text(d), name)


def test_several_generators_give_the_union_in_any_order():
    rng = random.Random(0)
    for world, db, _ in cases("several", 5):
        ds = [random_description(rng, 2, names=("a", "tags"), roles=["r"]) for _ in range(6)]
        result, backward = (db.extract("node", list(map(text, each))) for each in (ds, ds[::-1]))
        assert result.names == backward.names
        assert found(result) == {
            key: {name: 1 for d in ds for name in Interpreter(world, key).features(d)}
            for key in world.objects
        }


@both_readings
@pytest.mark.parametrize("within", [None, "in"])
def test_a_description_and_its_rgf_give_the_same_features(roles, within):
    for _, db, d in cases(("mapping", roles, within), 6):
        mapped = rgf.from_fdl(text(d))
        assert rgf.to_fdl(mapped, within=bool(within)) == [text(d)]
        ours, theirs = (db.extract("node", each, roles=roles, within=within) for each in (text(d), mapped))
        assert found(ours) == found(theirs)


@every_mode
@pytest.mark.parametrize("within", [None, "in"])
def test_the_kernel_is_the_dot_product(mode, within):
    rng = random.Random(1)
    for _, db, d in cases(("kernel", mode, within), 4, depth=2):
        product = ("and", (d, random_description(rng, 1)))
        generators = [text(product), text(("role", rng.choice(["r", "s:both", "parent"]), product)), "a"]
        explicit = db.extract("node", generators, within=within, **mode).matrix
        kernel = db.kernel("node", generators, within=within, **mode)
        np.testing.assert_allclose(kernel, (explicit @ explicit.T).toarray(), err_msg=str(generators))


def test_the_estimate_is_never_below_the_size():
    for _, db, d in cases("sizes", 15):
        if (size := db.extract("node", text(d)).matrix.nnz) > 1:
            with pytest.raises(UsageError, match="could generate"):
                db.extract("node", text(d), max_size=size - 1)
