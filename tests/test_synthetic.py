import numpy as np
import pytest
from scipy import stats

import relsql
from relsql import synthetic
from relsql.stats.linked_labels import equal_hub_sizes, random_scores
from tests import oracles


def measured_autocorrelation(frame):
    hubs = [labels.tolist() for _, labels in frame.groupby("y_key")["label"]]
    pairs = [(a, b) for hub in hubs for i, a in enumerate(hub) for j, b in enumerate(hub) if i != j]
    return oracles.table_measures(pairs)["contingency"]


@pytest.mark.parametrize("linkage", [0.3, 0.6, 0.9, 0.9704])
@pytest.mark.parametrize("autocorrelation", [0, 0.2, 0.6, 1])
def test_the_generator_meets_its_targets(linkage, autocorrelation):
    frames = [synthetic.linked_data(linkage, autocorrelation, rng=seed) for seed in range(3)]
    assert {frame["y_key"].nunique() for frame in frames} == {round(1000 * (1 - linkage))}
    assert np.mean([abs(measured_autocorrelation(frame) - autocorrelation) for frame in frames]) < 0.03


def test_a_generated_set_loads_and_measures_as_asked(db):
    frame = synthetic.linked_data(0.8, 0.5)
    db.add_objects("x", frame[["x_key", "label"]], key="x_key")
    db.add_links("to", frame[["x_key", "y_key"]], source={"x": "x_key"}, target={"y": "y_key"})
    assert db.linkage("x", "to") == pytest.approx(0.8)
    assert db.autocorrelation("x.label", "to") == pytest.approx(0.5, abs=0.03)


def test_a_target_out_of_range_is_refused():
    with pytest.raises(relsql.UsageError, match="linkage must be between 0 and 1"):
        synthetic.linked_data(1.2, 0.5)


def test_the_shortcut_draws_the_scores_of_whole_data_sets():
    rng, sizes = np.random.default_rng(0), equal_hub_sizes(203, 0.85)
    hubs, copied, slow = np.repeat(np.arange(len(sizes)), sizes), (0.7 / (2 - 0.7**2) ** 0.5) ** 0.5, []
    for _ in range(3000):
        attribute, hub_label = rng.integers(2, size=(2, len(sizes)))[:, hubs]
        label = np.where(rng.random(203) < copied, hub_label, rng.integers(2, size=203))
        r = np.corrcoef(attribute, label)[0, 1]
        slow.append(203 * r * abs(r))
    assert stats.ks_2samp(slow, random_scores(sizes, 0.7, 20_000, rng)).pvalue > 0.01


@pytest.mark.parametrize("rule", ["percentiles", "critical_value"])
def test_the_theorem_holds_and_effective_size_falls_with_both_causes(rule):
    surface = synthetic.effective_size_surface([0, 0.5, 0.8, 0.9], [0, 0.4, 0.7, 1], rule=rule)
    sizes = surface.pivot(index="linkage", columns="autocorrelation", values="effective_n").to_numpy()
    assert sizes[:, -1] == pytest.approx([1000, 500, 200, 100], rel=0.1)
    assert [*sizes[0], *sizes[:, 0]] == pytest.approx([1000] * 8, rel=0.1)
    assert (np.diff(sizes[:, 1:], axis=0) < 0).all()
    assert (np.diff(sizes[1:], axis=1) < 0).all()


def test_the_contours_are_the_simulated_surface_without_its_noise():
    exact = synthetic.contour_surface().iloc[: 46 * 51 : 97]
    for point in exact.itertuples():
        found = synthetic.effective_size_surface([point.linkage], [point.autocorrelation], rule="percentiles")
        assert found["effective_n"][0] == pytest.approx(point.effective_n, rel=0.07)
