"""Window n-grams over synthetic text, from a database to a CSR matrix with names, against scikit-learn."""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer, FeatureHasher

import relsql
from benchmarks.timing import print_ratio, timed
from relsql import rgf

WORD, TAG = rgf.sensor("word"), rgf.sensor("tag")
GENERATORS = [
    WORD.window("next", -2, 2),
    TAG.window("next", -2, 2),
    rgf.colloc("next", WORD, WORD).containing(positions=True),
    rgf.colloc("next", TAG, TAG).containing(positions=True),
    rgf.colloc("next", TAG, TAG, TAG).containing(positions=True),
]


def corpus(n: int) -> pd.DataFrame:
    """Tokens in sentences of about 24, with 50,000 words in Zipf's proportions and 45 tags."""
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, 50_001)
    words = rng.choice(len(weights), n, p=weights / weights.sum())
    tags = (words + (rng.random(n) < 0.1)) % 45
    return pd.DataFrame(
        {
            "id": np.arange(n),
            "word": pd.array([f"w{i}" for i in range(len(weights))], dtype=str).take(words),
            "tag": pd.array([f"T{i}" for i in range(45)], dtype=str).take(tags),
            "last": np.append(rng.random(n - 1) < 1 / 24, True),
        }
    )


def database(tokens: pd.DataFrame) -> relsql.Database:
    db, joined = relsql.connect(), tokens["id"][~tokens["last"]]
    db.add_objects("token", tokens.drop(columns="last"), key="id")
    db.add_links(
        "next", pd.DataFrame({"a": joined, "b": joined + 1}), source={"token": "a"}, target={"token": "b"}
    )
    return db


def extracted(db: relsql.Database) -> tuple:
    result = db.extract("token", GENERATORS)
    return result.matrix, result.names


def feature_lists(words: list[str], tags: list[str], ends: list[int]) -> Iterator[list[str]]:
    """The same features, in the loop that one writes for scikit-learn."""
    start = 0
    for end in ends:
        w, t, n, start = words[start:end], tags[start:end], end - start, end
        for i in range(n):
            found = [f"w={w[i]}", f"t={t[i]}"]
            if i > 0:
                found += (
                    f"w-1={w[i - 1]}",
                    f"t-1={t[i - 1]}",
                    f"ww-1={w[i - 1]} {w[i]}",
                    f"tt-1={t[i - 1]} {t[i]}",
                )
            if i > 1:
                found += f"w-2={w[i - 2]}", f"t-2={t[i - 2]}", f"ttt-2={t[i - 2]} {t[i - 1]} {t[i]}"
            if i < n - 1:
                found += (
                    f"w+1={w[i + 1]}",
                    f"t+1={t[i + 1]}",
                    f"ww={w[i]} {w[i + 1]}",
                    f"tt={t[i]} {t[i + 1]}",
                )
            if i < n - 2:
                found += f"w+2={w[i + 2]}", f"t+2={t[i + 2]}", f"ttt={t[i]} {t[i + 1]} {t[i + 2]}"
            if 0 < i < n - 1:
                found.append(f"ttt-1={t[i - 1]} {t[i]} {t[i + 1]}")
            yield found


def hashed(text: tuple) -> object:
    return FeatureHasher(input_type="string").transform(feature_lists(*text))


def vectorized(text: tuple) -> tuple:
    vectorizer = DictVectorizer(sort=False)
    return vectorizer.fit_transform(
        dict.fromkeys(row, 1) for row in feature_lists(*text)
    ), vectorizer.feature_names_


def check_agreement(ours: object, theirs: object) -> None:
    """Equal up to the order of columns: each column is fingerprinted by random weights on its rows."""
    weights = np.random.default_rng(0).integers(2**30, size=ours.shape[0]).astype(float)
    np.testing.assert_array_equal(np.sort(weights @ ours), np.sort(weights @ theirs))


def seconds_for(n: int) -> float:
    with database(corpus(n)) as db:
        return timed(partial(extracted, db))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=1_000_000)
    n = parser.parse_args().tokens
    tokens = corpus(n)
    text = tokens["word"].tolist(), tokens["tag"].tolist(), (np.flatnonzero(tokens["last"]) + 1).tolist()
    with database(tokens) as db:
        ours, (matrix, names) = timed(partial(extracted, db))
    print(f"{n:,} tokens, {len(names):,} features, {matrix.nnz:,} active")
    print_ratio("FeatureHasher / extract", timed(partial(hashed, text))[0], ours, at_least=2)
    seconds, (expected, _) = timed(partial(vectorized, text))
    check_agreement(matrix, expected)
    print_ratio("DictVectorizer / extract", seconds, ours, at_least=5)
    del matrix, names, expected, text
    thrice, tenfold = seconds_for(3 * n), seconds_for(10 * n)
    print_ratio(f"{10 * n:,} tokens / {n:,}", tenfold, ours, at_most=12)
    # Joins cost less a row up to about a million rows, so this ratio shows the growth past that step.
    print_ratio(f"{10 * n:,} tokens / {3 * n:,}", tenfold, thrice, at_most=4)


if __name__ == "__main__":
    main()
