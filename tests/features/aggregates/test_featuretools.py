"""The box-office data against featuretools, where it is installed."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from benchmarks import peers

PRIMITIVES = ["count", "sum", "mean", "min", "max", "std", "skew", "median", "num_unique", "entropy", "mode"]


@pytest.mark.skipif(
    not (find_spec("featuretools") or peers.installed()), reason="needs featuretools: run .ci/lowest"
)
def test_aggregates_agree_with_featuretools(data, boxoffice):
    def read(name):
        return pd.read_csv(data / "boxoffice" / f"{name}.csv")

    movies = read("movies").dropna(subset="studio")[["movie_id", "studio", "genre", "mpaa", "runtime_min"]]
    cast = read("acted_in").merge(read("people")[["person_id", "gender"]]).merge(movies[["movie_id"]])
    schema = peers.Schema(
        "studio",
        {
            "studio": movies[["studio"]].drop_duplicates(),
            "movie": movies,
            "actor": cast.drop(columns="person_id").reset_index(names="actor_id"),
        },
        [("movie", "studio", "studio", "made"), ("actor", "movie_id", "movie", "acted_in")],
    )
    _, expected = peers.run("featuretools", schema, 2, PRIMITIVES)
    found = boxoffice.features("studio", list(expected), keys=expected.index)
    assert {"entropy(made.mpaa)", "skew(made.runtime_min)", "median(made.count(acted_in))"} <= set(found)
    # In an entropy, featuretools counts being missing as one more value. Where relsql says missing, it says
    # 0 for the kinds among no values and for the skew of a constant.
    for name in (name for name in found if "(acted_in.gender)" not in name and name != "entropy(made.genre)"):
        ours, theirs = found[name], expected[name]
        if name.startswith("mode"):
            assert ours.astype(object).fillna("").tolist() == theirs.astype(object).fillna("").tolist()
        else:
            blank = 0 if name.startswith(("n_unique", "entropy", "skew")) else np.nan
            np.testing.assert_allclose(
                ours.fillna(blank), theirs.astype(float).fillna(blank), 1e-9, 1e-9, err_msg=name
            )
