"""A seeded study of `rank`: how often pure noise is called significant, and a weak signal missed.

    python -m benchmarks.calibration --data FOLDER --trials 2000 [SCENARIO ...]

FOLDER holds boxoffice/, cora/, f1/ and retail/. The default number of trials gives a quick look with wide
error.
"""

import argparse
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.scenarios import hard, plain, power, sources, tasks
from benchmarks.scenarios.study import Rate, Study

NEED_DATA = (plain.cora, plain.cora_by_class, tasks.f1, tasks.retail)
# Trials run this many at a time, each round with its own labels and seed for the model.
ROUND = 500
# These report a maximum, which cannot be pooled.
_IN_ONE_ROUND = (plain.bias, power.unlinked)
SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(plain.boxoffice, plain.boxoffice_depth_2, *NEED_DATA, plain.bias, plain.familywise),
        *(hard.degree, hard.missing, hard.hub_size, hard.clustered, hard.hubs_of_hubs, hard.seven_hubs),
        *(hard.guilds, hard.industries, hard.awkward_labels, hard.siblings, hard.outside, hard.rare),
        *(power.planted, power.unlinked, power.few_hubs, power.carriers, power.independent, power.short_list),
        *(tasks.flights, sources.track_records),
    )
} | {name.replace(" ", "_"): sources.scenario(name) for name in sources.BUILDS}


def run(name: str, trials: int, data: Path | None, seed: int = 0) -> list[Rate]:
    """One scenario's rates, which do not depend on which others are run."""
    size = trials if SCENARIOS[name] in _IN_ONE_ROUND else ROUND
    sizes = [min(size, trials - start) for start in range(0, trials, size)]
    return pooled(
        rate for number, each in enumerate(sizes) for rate in one_round(name, number, each, data, seed)
    )


def one_round(name: str, number: int, trials: int, data: Path | None, seed: int = 0) -> Iterator[Rate]:
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
    return SCENARIOS[name](Study(trials, rng, data))


def pooled(rates: Iterable[Rate]) -> list[Rate]:
    by_name = defaultdict(list)
    for rate in rates:
        by_name[rate.what].append(rate)
    totals = []
    for what, parts in by_name.items():
        trials = [part.trials for part in parts]
        value, naive, limit, strict = np.average(
            [(p.value, p.naive, p.limit, p.strict) for p in parts], 0, trials
        )
        totals.append(Rate(what, value, naive, sum(trials), limit, strict))
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", help=f"any of {', '.join(SCENARIOS)}; by default all")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=os.environ.get("RELSQL_TEST_DATA"))
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"unknown scenario {min(unknown)}")
    if not arguments.data:
        print("With no --data, synthetic movies stand in for the real ones, and the rest are left out.")
    print(f"{'':64} {'rank':>7} {'chi-sq':>8} {'trials':>7} {'limit':>6} {'at .001':>8}")
    for name in arguments.scenarios or SCENARIOS:
        if arguments.data or SCENARIOS[name] not in NEED_DATA:
            for rate in run(name, arguments.trials, arguments.data, arguments.seed):
                figures = f"{rate.value:7.3f} {rate.naive:8.3f} {rate.trials:7} {rate.limit:6.3g}"
                figures += f" {rate.strict:8.4f}"
                print(f"{rate.what:64}", figures, "" if rate.value <= rate.limit else " OVER", flush=True)


if __name__ == "__main__":
    main()
