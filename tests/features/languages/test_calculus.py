"""The language R and the RGF calculus, on cases small enough to check by eye and against plain logic."""

import itertools
import random

import pytest

from relsql import UsageError, rgf
from relsql.rgf import EVERY, SOME, colloc, link, sensor, together
from tests.features.languages.worlds import found, random_world

word, tag = sensor("word"), sensor("tag")


def features(db, generator, key, **options):
    return set(found(db.extract("token", generator, **options))[key])


def random_formula(rng, world, depth):
    """A formula, and its truth on a list of objects."""
    if depth:
        (f, f_holds), (g, g_holds) = (random_formula(rng, world, depth - 1) for _ in range(2))
        return rng.choice(
            [
                (~f, lambda d: not f_holds(d)),
                (f & g, lambda d: f_holds(d) and g_holds(d)),
                (f | g, lambda d: f_holds(d) or g_holds(d)),
            ]
        )

    def term(value, domain, test):
        return (
            all(map(test, domain)) if value is EVERY else any(test(x) for x in domain if value in (SOME, x))
        )

    x, y, v = (rng.choice(terms) for terms in ([SOME, EVERY, "k2"], [SOME, EVERY, "k3"], [SOME, "x"]))
    if rng.random() < 0.5:
        return sensor("tags")(v, of=x), lambda d: term(
            x, d, lambda o: term(v, world.objects[o]["tags"], bool)
        )
    links = {each[1:3] for each in world.links if each[0] == "r"}
    return link("r")(x, y), lambda d: term(
        x, d, lambda a: term(y, d if y is EVERY else world.objects, lambda b: (a, b) in links)
    )


def test_the_truth_of_formulae_on_instances():
    rng, world = random.Random(0), random_world(0)
    world.groups |= {
        " ".join(keys): keys for n in (1, 2) for keys in itertools.combinations(world.objects, n)
    }
    with world.database() as db:
        for i in range(24):
            formula, holds = random_formula(rng, world, i % 3)
            expected = [group for group, members in world.groups.items() if holds(members)]
            assert db.extension("node", formula, within="in") == expected, formula
            assert list(db.extract("node", formula, within="in").frame["key"]) == expected, formula


def test_conjunction_is_over_the_instance_unless_together(text_db):
    assert len(features(text_db, word & tag, "s2", within="in")) == 4
    assert features(text_db, together(word & tag), "s2", within="in") == {
        "(AND tag(D) word(a))",
        "(AND tag(N) word(dog))",
    }
    assert features(text_db, word & tag, "t1") == {"(AND tag(D) word(the))"}


def test_conditioning_negation_and_disjunction(text_db):
    articles = word.given("the", "a")
    assert text_db.extract("token", articles).names == ["word(a)", "word(the)"]
    assert features(text_db, ~articles, "t1") == {"(NOT word(a))"}
    assert features(text_db, ~articles, "s2", within="in") == {"(NOT (SOME word(the)))"}
    assert features(text_db, articles | tag("V"), "t4") == {"(OR tag(V) word(a))"}
    assert text_db.extract("token", (word & tag).given(tag("N") & word("dog"))).names == [
        "(AND tag(N) word(dog))"
    ]
    with pytest.raises(UsageError, match="not a formula in the range"):
        word.given(tag("N"))
    for unconditioned in (lambda: ~word, lambda: word | articles, lambda: ~rgf.attributes()):
        with pytest.raises(UsageError, match="Condition it first"):
            unconditioned()


def test_negation_of_a_probability(text_db):
    text_db.derive("next", chance="least(p, 1) / 2")
    result = text_db.extract("token", ~word("dog").focus("next"), weights={"next": "chance"})
    assert list(result.frame["value"]) == [0.75, 1, 1, 0.5, 1]


def test_focus_windows_and_chains(text_db):
    bigram = colloc("next", word, tag)
    cases = [
        (bigram, {"(AND (next tag(V)) word(dog))"}),
        (bigram.focus("next:in"), {"(next:in (AND (next tag(N)) word(the)))"}),
        (word.focus("in", "in", tag("V")), {"(in (in (AND tag(V) word(barks))))"}),
        (tag.window("next", -2, 1), {"(next:in tag(D))", "tag(N)", "(next tag(V))"}),
        (tag.near("next", 1), {f"(NEAR next 1 tag({each}))" for each in "DNV"}),
        (
            bigram.near("next", 1),
            {"(NEAR next 1 (AND (next tag(N)) word(the)))", "(NEAR next 1 (AND (next tag(V)) word(dog)))"},
        ),
        (
            bigram.containing(),
            {"(THROUGH (AND (next tag(N)) word(the)))", "(THROUGH (AND (next tag(V)) word(dog)))"},
        ),
        (
            bigram.containing(positions=True),
            {"(AND (next tag(V)) word(dog))", "(AND (next:in word(the)) tag(N))"},
        ),
        (link("next") + link("in"), {"(AND (next key(t3)) key(t2))", "(AND (in key(s1)) key(t2))"}),
    ]
    for generator, expected in cases:
        assert features(text_db, generator, "t2") == expected
    with pytest.raises(UsageError, match="joins token to itself"):
        text_db.extract("token", word.near("in", 1))


def test_a_radius_never_brings_back_the_label(text_db):
    assert features(text_db, tag.near("next:both", 2), "t2", label="token.tag") == {
        "(NEAR next:both 2 tag(D))",
        "(NEAR next:both 2 tag(V))",
    }


def test_sensors_from_sql_and_python(text_db):
    bright = rgf.expression("loudness > 50", name="bright")
    assert text_db.extension("token", bright) == ["t2", "t3"]
    assert text_db.extract("token", rgf.expression("len(word)")).names == [
        f'"len(word)"({n})' for n in (1, 3, 5)
    ]
    letters = rgf.function(lambda words: words.str.findall("[aeiou]"), "word", name="vowel")
    assert features(text_db, colloc("next", letters, bright), "t1") == {"(AND (next bright(true)) vowel(e))"}
    of_label = [rgf.expression("lower(tag)"), rgf.function(lambda tags: tags, "tag", name="copy")]
    assert text_db.extract("token", of_label, label="token.noun").names == []
    for wrong, message in [
        (rgf.function(lambda words: words[:2], "word", name="short"), "for each of the 5 objects"),
        (rgf.expression("lower(word)", name="word"), "Two sensors"),
        (rgf.expression("(SELECT 1)"), "a subquery"),
    ]:
        with pytest.raises(UsageError, match=message):
            text_db.extract("token", wrong)


def test_the_wildcard_reads_no_outcome_and_nothing_of_the_label(text_db):
    def sensors(**options):
        names = text_db.extract("token", rgf.attributes().window("next", 0, 1), **options).names
        return {name.removeprefix("(next ").partition("(")[0] for name in names}

    assert sensors() == {"word", "tag", "noun"}
    assert sensors(label="token.tag") == sensors(label="token.noun") == {"word"}


def test_the_mapping_to_fdl(text_db):
    generator = colloc("next", word.given("a", "the"), tag).containing(positions=True) + link("next")("t1")
    assert found(text_db.extract("token", rgf.to_fdl(generator))) == found(
        text_db.extract("token", generator)
    )
    for lacking, reason in [
        (~word("a"), "negation"),
        (word("a") | tag("N"), "disjunction"),
        (word & tag, "separate members"),
        (word("a", of=EVERY), "negation"),
        (word(SOME), "has some value"),
        (word.near("next", 1), "position"),
        (rgf.expression("votes > 1"), "computed"),
        (rgf.attributes(), "wildcard"),
        (link("next")(SOME, EVERY), "every object"),
    ]:
        with pytest.raises(UsageError, match=f"no counterpart in FDL.*{reason}"):
            rgf.to_fdl(lacking, within=True)


def test_runaway_compositions_are_refused(text_db):
    wide, nested = word.window("next", -10, 10), word
    with pytest.raises(UsageError, match="194,481 types of feature"):
        text_db.extract("token", wide & wide & wide & wide)
    with pytest.raises(UsageError, match="the limit is 64"):
        word.window("next", -(10**9), 0)
    for _ in range(30):
        nested = nested.near("next", 2)
    with pytest.raises(UsageError, match="the limit is 500"):
        text_db.extract("token", nested)
    with pytest.raises(UsageError, match="not with `and`"):
        bool(word)
