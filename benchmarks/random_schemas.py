"""Synthetic schemas whose foreign keys are known, under many styles of name and among decoys."""

import numpy as np
import pandas as pd

NOUNS = (
    "parcel depot vessel harbor invoice clinic recipe garden lesson museum ticket engine farm bridge pilot"
)
OTHER_WORDS = "alpha bravo kilo lima oscar tango victor zulu sierra delta echo golf hotel india"
DECOYS = "row_id seq line_no batch_id level_id status_id slot rank number qty shelf_no region_code"


def keys_of(rng, size, letter):
    """Counters from 0 or 1, counters with gaps, scattered numbers, or text."""
    style = rng.integers(6)
    if style == 3:
        return np.sort(rng.choice(np.arange(1, size + size // 2), size, replace=False))
    if style == 4:
        return rng.choice(np.arange(10_000, 999_999), size, replace=False)
    if style == 5:
        return np.array([f"{letter}-{number}" for number in rng.permutation(size)])
    return np.arange(size) + (style > 0)


def random_schema(rng, n_tables, *, rows=(12, 400), renamed=0.5):
    """Tables by name, and the true (table, column, target). A `renamed` foreign key's name says nothing."""
    nouns = rng.permutation(NOUNS.split())
    names = [nouns[i % len(nouns)] + "x" * (i // len(nouns)) for i in range(n_tables)]
    sizes = np.exp(rng.uniform(*np.log(rows), n_tables)).astype(int)
    tables, keys, truth = {}, {}, set()
    for position, (name, size) in enumerate(zip(names, sizes, strict=True)):
        keys[name] = keys_of(rng, size, name)
        columns = {rng.choice(["id", f"{name}_id", f"{name}Key"]): keys[name]}
        others = iter(rng.permutation(OTHER_WORDS.split()))
        for target in rng.permutation(names[:position])[: rng.integers(1, 4)]:
            styles = ["{}_id", "{}Id", "{}key", "main_{}_id"]
            word, style = target, rng.choice(styles)
            if rng.random() < renamed:
                word, style = next(others), rng.choice(["{}_id", "{}_ref", "{}"])
            weights = 1 / rng.permutation(np.arange(1, len(keys[target]) + 1)) ** rng.choice([0, 1])
            columns[style.format(word)] = rng.choice(keys[target], size, p=weights / weights.sum())
            truth.add((name, style.format(word), target))
        for decoy in rng.permutation(DECOYS.split())[:4]:
            top = rng.integers(2, 11)
            columns[decoy] = rng.choice(
                [np.arange(size) + 1, np.arange(size) % top + 1, rng.integers(1, top + 1, size)]
            )
        columns[next(others)] = rng.integers(1, rng.choice(sizes) + 1, size)
        tables[name] = pd.DataFrame(columns)
    return tables, truth
