"""Window n-grams over synthetic text, from a database to a CSR matrix with names, against scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer, FeatureHasher

import relsql
from benchmarks.figures import Figure, Step, alone, faster, memory, slower, timed
from relsql import rgf

TOKENS = 1_000_000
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


def only_extracted(n: int) -> Step:
    with database(corpus(n)) as db:
        return timed(lambda: extracted(db)[0].nnz)


def against_scikit_learn() -> Iterator[Figure]:
    tokens = corpus(TOKENS)
    text = tokens["word"].tolist(), tokens["tag"].tolist(), (np.flatnonzero(tokens["last"]) + 1).tolist()
    with database(tokens) as db:
        ours = timed(partial(extracted, db))
    what = f"{TOKENS:,} tokens, {len(ours.result[1]):,} named columns: times as fast as"
    yield faster(f"{what} `FeatureHasher`", ours, timed(partial(hashed, text)), at_least=2)
    theirs = timed(partial(vectorized, text))
    check_agreement(ours.result[0], theirs.result[0])
    yield faster(f"{what} `DictVectorizer`", ours, theirs, at_least=5)


def figures() -> Iterator[Figure]:
    yield from against_scikit_learn()
    small, large = (alone(only_extracted, n) for n in (TOKENS, 10 * TOKENS))
    yield slower(f"{10 * TOKENS:,} tokens / {TOKENS:,}", large, small, at_most=12)
    note = f"the matrix alone takes {12 * large.result / 1e9:.1f} GB"
    yield memory(f"{10 * TOKENS:,} tokens, with the data", large, note=note)
