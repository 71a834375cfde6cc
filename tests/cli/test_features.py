import json

import pandas as pd


def test_named_features_are_printed(cli, movies_file, movies):
    run = cli(
        "features",
        movies_file,
        "movie",
        "max(acted_in.age) > 65",
        "genre",
        "--where",
        "key = '7'",
        "--format",
        "json",
    )
    [expected] = (
        movies.features("movie", ["max(acted_in.age) > 65", "genre"], keys=[7])
        .reset_index()
        .to_dict("records")
    )
    assert (run.status, json.loads(run.out)) == (0, [expected])


def test_a_file_holds_what_the_python_call_gives(cli, movies_file, movies, tmp_path):
    flags = [
        "--label",
        "movie.receipts",
        "--depth",
        2,
        "--include",
        "made",
        "--exclude",
        "genre",
        "--safe-names",
    ]
    flags += [
        "--neighbor-labels",
        "runtime > 90",
        "--folds",
        3,
        "--seed",
        4,
        "--aggregate",
        "mean",
        "--aggregate",
        "share",
    ]
    run = cli("features", movies_file, "movie", *flags, "-o", tmp_path / "f.parquet")
    expected = movies.features(
        "movie",
        label="movie.receipts",
        depth=2,
        include="made",
        exclude="genre",
        safe_names=True,
        neighbor_labels="runtime > 90",
        folds=3,
        rng=4,
        aggregates=["mean", "share"],
    )
    assert (run.status, run.out) == (0, "") and f"1,383 rows of {expected.shape[1]} features" in run.err
    assert "mean_made_share_made_receipts" in expected
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "f.parquet").set_index("key"), expected)


def test_sql_and_names_are_printed_without_computing(cli, movies_file, movies):
    assert cli("features", movies_file, "studio", "--sql").out == movies.feature_sql("studio") + "\n"
    listed = json.loads(cli("features", movies_file, "studio", "--list", "--format", "json").out)
    assert [row["feature"] for row in listed] == movies.feature_names("studio")
    assert cli("features", movies_file, "studio", "--list", "--sql").status == 2


def test_a_mistyped_feature_is_underlined(cli, movies_file):
    run = cli("features", movies_file, "movie", "mean(acted_in.agee)")
    assert (run.status, run.out) == (2, "")
    assert run.err.endswith("Did you mean 'age'?\n  mean(acted_in.agee)\n                ^^^^\n")


def test_an_outcome_needs_its_flag(cli, movies_file):
    call = ["features", movies_file, "studio", "sum(made.opening_weekend)"]
    assert "--allow movie.opening_weekend" in cli(*call).err
    assert cli(*call, "--allow", "movie.opening_weekend").status == 0
