"""A quick version of benchmarks/calibration.py."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.calibration import run
from benchmarks.scenarios.study import Study, column, incidence


def allowed(limit, trials):
    """A test that meets `limit` passes this rate once in 500 runs."""
    return stats.binom.isf(0.002, trials, limit) / trials


@pytest.mark.parametrize("scenario", ["boxoffice", "degree", "missing", "clustered", "outside"])
def test_noise_is_seldom_significant_where_chi_square_is_fooled(scenario):
    rates = list(run(scenario, 60, None))
    assert all(rate.value <= allowed(0.05, rate.trials) for rate in rates)
    assert max(rate.naive for rate in rates) > 0.3


def test_with_no_links_z_is_the_classical_one():
    [rate] = run("unlinked", 60, None)
    assert rate.value <= rate.limit


def two_hop_rate(db, label, links, keys, rng, path):
    """How often the mean over two hops of noise is significant."""
    step = links / np.maximum(links.sum(axis=1), 1)[:, None]
    back = links.T / np.maximum(links.sum(axis=0), 1)[:, None]
    noise = pd.DataFrame(step @ (back @ rng.normal(size=(len(keys), 400))), index=keys)
    return (db.rank(label, features=noise, feature_paths=path)["p_value"] < 0.05).mean()


def test_hidden_communities_do_not_make_distant_noise_significant(db):
    rng, movie = np.random.default_rng(0), np.repeat(np.arange(900), 4)
    label = 3 * rng.normal(size=15)[np.arange(900) % 15] + rng.normal(size=900)
    db.add_objects("movie", pd.DataFrame({"id": range(900), "y": label}), key="id")
    cast = pd.DataFrame({"movie": movie, "person": 60 * (movie % 15) + rng.integers(60, size=3600)})
    db.add_links("cast", cast, source={"person": "person"}, target={"movie": "movie"})
    rate = two_hop_rate(db, "movie.y", incidence(db, "cast"), column(db, "movie"), rng, "cast")
    assert rate <= allowed(0.05, 400)


def test_distant_noise_is_seldom_significant_on_real_citations(data):
    rng = np.random.default_rng(0)
    with Study(0, rng, data).cora() as db:
        cites = incidence(db, "cites")
        label = "paper.topic = 'Genetic_Algorithms'"
        assert two_hop_rate(db, label, cites + cites.T, column(db, "paper"), rng, "cites") <= allowed(
            0.05, 400
        )
