import json

from sklearn.datasets import load_svmlight_file


def test_svmlight_for_training_and_test_data(cli, movies_file, tmp_path):
    command = "extract", movies_file, "movie", "genre", "(made key)", "--label", "movie.receipts"
    assert (
        cli(*command, "--where", "runtime < 100", "--min-count", 3, "-o", tmp_path / "train.svm").status == 0
    )
    lexicon = tmp_path / "train.lexicon.json"
    assert (
        cli(*command, "--where", "runtime >= 100", "--lexicon", lexicon, "-o", tmp_path / "test.svm").status
        == 0
    )
    names = json.loads(lexicon.read_text())["names"]
    train, labels = load_svmlight_file(tmp_path / "train.svm", zero_based=False)
    assert (train.shape[1], train.sum(axis=0).min(), set(labels)) == (len(names), 3, {0, 1})
    assert load_svmlight_file(tmp_path / "test.svm", zero_based=False)[0].shape[1] <= len(names)


def test_printing_pairs(cli, tmp_path):
    (tmp_path / "family.pl").write_text("father(a, b). father(b, c). grandfather(a, c). male(c).")
    assert cli("load", tmp_path / "f.duckdb", tmp_path / "family.pl").status == 0
    run = cli(
        "extract",
        tmp_path / "f.duckdb",
        "object",
        "(father (father other))",
        "--pairs",
        "*",
        "--format",
        "csv",
    )
    assert run.out == "key,other_key,feature\na,c,(father (father other))\n"


def test_wrong_calls(cli, movies_file):
    run = cli("extract", movies_file, "movie", "(maed key)")
    assert (run.status, run.err.splitlines()[1:]) == (2, ["  (maed key)", "   ^^^^"])
    assert cli("extract", movies_file, "movie", "key", "-o", "features.csv").status == 2
    assert cli("extract", movies_file, "movie", "key", "--lexicon", "absent.json").status == 1
