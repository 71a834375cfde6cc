from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

from relsql import plot
from relsql.report.plots.style import figure_of


def test_a_plot_draws_on_the_given_axes_or_on_new_ones(movies):
    bias = movies.selection_bias("movie.receipts", trials=50, adjusted=False)
    figure, given = pyplot.subplots(figsize=(9, 3))
    for ax in (plot.selection_bias(bias, given), plot.selection_bias(bias)):
        assert [bar.get_width() for bar in ax.patches] == [*bias["selected"], *bias["selected_shuffled"]]
        assert [label.get_text() for label in ax.get_yticklabels()] == bias["path"].tolist()
    assert figure.get_size_inches().tolist() == [9, 3]
    assert ax.figure is not figure
    pyplot.close("all")


def test_the_degree_plot_counts_hubs_with_at_least_so_many(movies):
    sizes = movies.sql("SELECT degree FROM degree_yx WHERE link = 'made' AND x_type = 'movie'")["degree"]
    [line] = figure_of(plot.degrees, movies.degrees("movie.receipts", paths="made")).axes[0].lines
    assert line.get_xydata().tolist() == [[size, (sizes >= size).sum()] for size in sorted(set(sizes))]


@pytest.mark.parametrize("count", [5, 20])
def test_no_names_overlap_on_the_map_even_where_points_do(count):
    points = {"linkage": np.resize([0.0, 0.01, 0.9], count), "autocorrelation": np.resize([0.0, 0.02], count)}
    figure = figure_of(
        plot.linkage_map, pd.DataFrame({"path": [f"link_number_{i}" for i in range(count)], **points})
    )
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in figure.axes[0].texts]
    assert len(boxes) == count
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
