"""Every aggregate against plain loops, on random graphs, with and without time."""

import os

import numpy as np
import pandas as pd
import pytest

from relsql.features.aggregates import grouped, memory
from tests.features.aggregates.oracle import Agg, Attr, Cmp, Hop, Missing, World, assert_same

ROUNDS = int(os.environ.get("RELSQL_TEST_ROUNDS", "1"))
NUMERIC = ["count", "sum", "mean", "min", "max", "std", "skew", "median", "mode", "n_unique", "entropy"]
CATEGORICAL = ["count", "min", "max", "mode", "n_unique", "entropy"]
ALL_TIMED = ("movie", "person", "acted", "made", "cites")
ENDS = {"acted": "person", "led": "person", "made": "studio", "cites": "movie"}
SETTINGS = {
    "no time": ((), None),
    "own time": (("movie",), None),
    "timed links": (ALL_TIMED, None),
    "times but no row's": (("person", "acted"), None),
    "cutoffs": (("movie",), "one"),
    "cutoffs on links": (("acted", "cites", "made"), "one"),
    "several cutoffs": (ALL_TIMED, "several"),
}


class Features:
    """Draws features that are valid in a world."""

    def __init__(self, world, has_now, rng):
        self.world, self.has_now, self.rng = world, has_now, rng
        self.unit = " days" if world.dated else ""

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def hop(self, start, link=None, plain=False):
        link = link or self.pick([name for name, end in ENDS.items() if start in ("movie", end)])
        hop = Hop(link, self.pick(["", "out", "in"]) if link == "cites" else "")
        hop.reaches = ENDS[link] if start == "movie" else "movie"
        if not plain and self.rng.random() < 0.3:
            value = Attr(self.pick(["x", "late"]), self.pick([True, False]))
            count = Agg("count", self.hop(hop.reaches, plain=True))
            hop.filters = (
                self.pick([Cmp(value, ">", 0), Cmp(value, "<=", 1), Missing(value), Cmp(count, ">", 1)]),
            )
        if not plain and self.has_now and self.is_timed(hop) and self.rng.random() < 0.3:
            hop.window = self.pick([1, 2, 4])
        elif not plain and self.is_timed(hop) and self.rng.random() < 0.2:
            hop.last = self.pick([1, 2, 3])
        return hop

    def is_timed(self, hop):
        return hop.link in self.world.timed or hop.reaches in self.world.timed

    def every_aggregate(self, hop, on_link):
        number, text = Attr(self.pick(["x", "x", "late"]), on_link), Attr("c", on_link)
        pairs = [(name, number) for name in NUMERIC] + [(name, text) for name in CATEGORICAL]
        pairs += [(name, Cmp(text, "=", "a")) for name in ("share", "any", "all", "sum", "std")]
        pairs += [("count", None), ("n_links", None), ("share", Missing(number)), ("quantile", number)]
        if self.is_timed(hop):
            pairs += [("first", number), ("last", number), ("last", text), ("trend", number)]
            pairs += [("time_since_first", None), ("time_since_last", None)] * self.has_now
            pairs += [("n_times", None), ("mean_gap", None), ("decayed_mean", number)]
            pairs += [
                ("decayed_sum", number),
                ("decayed_count", None),
                ("decayed_count", text),
            ] * self.has_now
        return [Agg(name, hop, of, unit=self.unit) for name, of in pairs]

    def over(self, hop, inner):
        picked = inner
        while isinstance(picked, Agg) and picked.function in ("min", "max", "mode", "last"):
            picked = picked.of
        if picked == Attr("c", picked.on_link) or inner.function in ("any", "all"):
            return Agg(self.pick(CATEGORICAL), hop, inner, unit=self.unit)
        return Agg(self.pick(NUMERIC[:6] + NUMERIC[7:8]), hop, inner, unit=self.unit)

    def at_depth(self, depth, start="movie", link=None):
        hop = self.hop(start, link)
        if depth == 1:
            return self.every_aggregate(hop, self.rng.random() < 0.4)
        again = hop.link if self.rng.random() < 0.7 else None
        return [self.over(hop, inner) for inner in self.at_depth(depth - 1, hop.reaches, again)]

    def on_a_path(self):
        first = self.hop("movie")
        features = self.every_aggregate(self.hop(first.reaches), self.rng.random() < 0.3)
        return [Agg(each.function, each.hop, each.of, (first,), self.unit) for each in features]


def check(world, cutoffs, seed, draw):
    rng = np.random.default_rng(seed)
    asked, options = world.own_times(), {}
    if cutoffs:
        keys = [key for key, _ in asked] * (2 if cutoffs == "several" else 1)
        times = pd.Series(rng.integers(0, 9, len(keys)), keys)
        asked, options = list(times.items()), {"cutoff": world.time(times)}
    features = Features(world, asked[0][1] is not None, rng)
    with world.database() as db:
        for batch in draw(features):
            found = db.features("movie", [str(each) for each in batch], **options)
            assert list(found.index) == [key for key, _ in asked]
            for each in batch:
                assert_same(found[str(each)], world.column(each, asked), each)


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("round_", range(ROUNDS))
def test_every_aggregate_agrees_with_plain_loops(setting, repeats, round_):
    timed, cutoffs = SETTINGS[setting]
    seed = [round_, list(SETTINGS).index(setting), repeats]

    def draw(features):
        yield [Attr("late"), Missing(Attr("late")), *features.at_depth(1), *features.at_depth(1)]
        yield features.at_depth(2, link="acted") + features.at_depth(2)
        yield features.at_depth(3)[round_ % 3 :: 3] + features.on_a_path()[round_ % 2 :: 2]

    check(World.random(seed, timed, dated=(sum(seed) % 2 == 0), repeats=repeats), cutoffs, seed, draw)


def test_many_categories_on_one_hop_give_the_same_results(monkeypatch):
    monkeypatch.setattr(grouped, "MOST_TALLIES", 0)
    check(World.random(1), None, 1, lambda features: [features.at_depth(1, link=link) for link in ENDS])


@pytest.mark.parametrize("setting", ["own time", "several cutoffs"])
def test_counts_alone_are_summed_by_moment(setting):
    def draw(features):
        for link in ["acted", "cites"] * 3:
            yield [
                each for each in features.at_depth(2, link=link) if each.of.function in ("count", "n_links")
            ]

    check(World.random(3, SETTINGS[setting][0], repeats=True), SETTINGS[setting][1], 3, draw)


def test_the_forms_that_spill_to_disk_give_the_same_results(monkeypatch):
    monkeypatch.setattr(memory, "_HELD_BYTES", 10**15)

    def draw(features):
        yield features.at_depth(1, link="acted") + features.at_depth(1, link="cites")
        back = features.every_aggregate(features.hop("person", "acted", plain=True), False)
        yield [features.over(features.hop("movie", "acted", plain=True), each) for each in back]

    check(World.random(2, repeats=False), None, 2, draw)
