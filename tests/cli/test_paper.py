import json

import pandas as pd
import pytest


def test_reproduce_writes_every_table_and_figure_of_the_synthetic_movies(cli, tmp_path):
    run = cli("reproduce", "-o", tmp_path, "--trials", 200)
    assert "synthetic" in run.err
    assert [line[:7] for line in run.out.splitlines() if line.startswith("Table")] == [
        f"Table {i}" for i in "1234"
    ]
    figures = {f"figure_{number}.{kind}" for number in "3457" for kind in ("csv", "png")}
    assert {each.name for each in tmp_path.iterdir()} == figures | {
        f"table_{number}.csv" for number in "1234"
    }
    linkage = pd.read_csv(tmp_path / "table_2.csv", index_col="path")["linkage"]
    assert linkage["made"] == pytest.approx((1383 - 128) / 1383)
    assert len(pd.read_csv(tmp_path / "figure_5.csv")) == 5 * 200


def test_reproduce_needs_a_label_with_a_database(cli, movies_file):
    assert cli("reproduce", movies_file).status == 2


@pytest.mark.parametrize(
    ("arguments", "method", "options"),
    [
        ("effective-size --path made", "effective_size", {"paths": "made"}),
        ("permute --path made --permutations 99", "permutation_test", {"paths": "made", "permutations": 99}),
        (
            "permute --feature runtime --permutations 9",
            "attribute_permutation",
            {"features": "runtime", "permutations": 9},
        ),
        ("bootstrap --feature runtime --samples 50", "bootstrap", {"features": "runtime", "samples": 50}),
    ],
)
def test_a_command_repeats_the_python_call_under_one_seed(
    cli, movies, movies_file, arguments, method, options
):
    command, *rest = arguments.split()
    run = cli(command, movies_file, "--label", "movie.receipts", *rest, "--seed", 3, "--format", "json")
    expected = getattr(movies, method)("movie.receipts", rng=3, **options)
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(run.out)), expected, check_dtype=False)
