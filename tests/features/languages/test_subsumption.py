"""Subsumption is sound against extensions, and complete against canonical models."""

import itertools
import random

import pytest

from relsql import UsageError
from relsql.fdl import ConceptGraph, concept_graph, subsumes
from tests.features.languages.worlds import Interpreter, World, flat, random_description, random_world, text


def description_pairs(count, roles):
    rng = random.Random(0)
    for _ in range(count):
        a, b, c = (random_description(rng, depth, ("tags",), roles) for depth in (3, 3, 2))
        yield a, ("and", (b, c))


def link_of(role, x, y, attributes):
    name, _, way = role.partition(":")
    return (name, y, x, attributes) if way else (name, x, y, attributes)


def least_model(description):
    """The tree that holds just what the description says, with a new value wherever it leaves one open."""
    world = World({}, [])

    def add(description, link):
        key = str(len(world.objects))
        world.objects[key] = {"tags": []}
        for kind, name, rest in flat(description):
            if kind == "role":
                attributes = {"kind": []}
                world.links.append(link_of(name, key, add(rest, attributes), attributes))
            else:
                (link["kind"] if name == "@kind" else world.objects[key]["tags"]).append(rest or "new")
        return key

    add(description, None)
    return world


def chains(roles, longest):
    """Every chain of roles that has all values everywhere, except some at its end."""
    every = ["x", "y", "z", "new"]
    lacking = [[], *([value for value in every if value != gone] for gone in every)]
    for length in range(longest + 1):
        for path, values, on_link in itertools.product(
            itertools.product(roles, repeat=length), lacking, [0, 1]
        ):
            objects = {str(i): {"tags": every} for i in range(length + 1)}
            links = [link_of(role, str(i), str(i + 1), {"kind": every}) for i, role in enumerate(path)]
            if on_link and links:
                links[-1][3]["kind"] = values
            else:
                objects[str(length)]["tags"] = values
            yield World(objects, links)


@pytest.mark.parametrize("roles", ["some", "all"])
def test_sound_against_extensions(roles):
    worlds = [random_world(seed) for seed in range(10)]
    subsuming = [
        (a, b)
        for a, b in description_pairs(1200, ["r", "r:in", "r:both"])
        if subsumes(text(a), text(b), roles=roles)
    ]
    assert len(subsuming) > 100
    for (a, b), world in itertools.product(subsuming, worlds):
        for key in world.objects:
            truth = Interpreter(world, key, roles)
            assert truth.holds(a, key) or not truth.holds(b, key), (text(a), text(b))


def test_complete_under_some():
    for a, b in description_pairs(1200, ["r", "r:in", "s"]):
        assert subsumes(text(a), text(b)) == Interpreter(least_model(b), "0").holds(a, "0"), (
            text(a),
            text(b),
        )


def test_complete_under_all():
    models = [Interpreter(world, "0", "all") for world in chains(["r", "r:in"], 3)]
    for a, b in description_pairs(600, ["r", "r:in"]):
        refuted = any(model.holds(b, "0") and not model.holds(a, "0") for model in models)
        assert subsumes(text(a), text(b), roles="all") != refuted, (text(a), text(b))


@pytest.mark.parametrize(
    ("a", "b", "under_some", "under_all"),
    [
        ("age", "AGE(3)", True, True),
        ("age(3)", "age", False, False),
        ("(r *)", "age", False, True),
        ("(r (AND a b))", "(AND (r a) (r b))", False, True),
        ("(r (r:in a))", "(AND a (r *))", True, False),
        ("(r a)", "(r (r:in (r a)))", False, True),
        ("(r:both a)", "(r:out a)", True, False),
        ("(r a)", "(r:both a)", False, True),
    ],
)
def test_the_two_readings(a, b, under_some, under_all):
    assert [subsumes(a, b), subsumes(a, b, roles="all")] == [under_some, under_all]


@pytest.mark.parametrize("roles", ["some", "all"])
def test_a_cyclic_graph(roles):
    ring = ConceptGraph(
        0, {0: "colour(red)", 1: ["colour(blue)"]}, [(0, "next", 1), (1, "next", 0, "@kind(x)")]
    )
    for steps in (0, 1, 2, 59, 60):
        assert subsumes("(next " * steps + "colour(red)" + ")" * steps, ring, roles=roles) == (steps % 2 == 0)
    assert subsumes("(next (next @kind))", ring, roles=roles)


def test_a_graph_of_data_is_subsumed_where_its_root_is_covered():
    rng, world = random.Random(0), random_world(0)
    labels = {key: [f"tags({tag})" for tag in row["tags"]] for key, row in world.objects.items()}
    edges = [(x, name, y, [f"@kind({kind})" for kind in link["kind"]]) for name, x, y, link in world.links]
    for _ in range(200):
        d, key = random_description(rng, 4, ("tags",)), rng.choice(list(labels))
        assert subsumes(text(d), ConceptGraph(key, labels, edges)) == Interpreter(world, key).holds(d, key)


def test_the_graph_of_a_description():
    expected = ConceptGraph(0, {0: "name", 1: "age(70)"}, [(0, "father:in", 1)])
    assert concept_graph("(AND name (father:in age(70)))") == expected


def test_wrong_calls():
    with pytest.raises(UsageError, match="Did you mean 'all'"):
        subsumes("a", "b", roles="al")
    with pytest.raises(UsageError, match="is a sensor"):
        subsumes("a", ConceptGraph(0, {0: "(r a)"}))
    with pytest.raises(UsageError, match=r"\(source, role, target\)"):
        ConceptGraph(0, edges=[(0, 1)])
