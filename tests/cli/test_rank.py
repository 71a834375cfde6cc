import json
import re

import pytest

LABEL = ["--label", "movie.receipts"]


def words(text):
    return " ".join(text.split())


def test_the_table_says_what_holds_and_what_only_looked_significant(cli, movies_file):
    run = cli("rank", movies_file, *LABEL, "--top", 3)
    assert run.status == 0
    text = words(run.out)
    assert "These are the first 3 of" in text
    assert "features hold for movie.receipts" in text
    assert re.search(r"\d\. Movies whose runtime is above \d+ more often have receipts: \d+ of \d+ \(", text)
    assert text.index("Movies whose runtime") < text.index("verdict p_naive")
    assert (
        "made.location"
        in text.partition("Only looked significant, since noise scores as high when movies")[2]
    )


def test_json_has_every_row_and_column(cli, movies_file, movies):
    options = ["--given", "genre", "--exclude", "person", "--method", "chi_square"]
    run = cli("rank", movies_file, *LABEL, *options, "--format", "json")
    expected = movies.rank(LABEL[1], given="genre", exclude="person", method="chi_square")
    rows = json.loads(run.out)
    assert [row["feature"] for row in rows] == expected["feature"].tolist()
    assert list(rows[0]) == list(expected)
    assert "holds for" in run.err


def test_noise_alone_is_said_not_to_hold(cli, movies_file):
    run = cli("rank", movies_file, "--label", "movie.opening_weekend", "--include", "studio")
    assert "No feature holds for movie.opening_weekend" in words(run.out)


def test_too_little_data_is_an_error_and_no_number(cli, movies_file):
    run = cli("rank", movies_file, *LABEL, "--where", "length(key) = 1")
    assert (run.status, run.out) == (1, "")
    assert "Too few labelled objects" in run.err


def test_bias_says_that_the_adjusted_test_is_fair(cli, movies_file):
    assert "no path is favoured" in words(cli("bias", movies_file, *LABEL).out)
    assert "adjusted" not in cli("bias", movies_file, *LABEL, "--no-adjusted", "--trials", 20).out


@pytest.mark.parametrize("command", ["diagnose", "bias"])
def test_a_long_path_is_folded_in_a_table_and_whole_in_csv(cli, movies_file, command):
    path = "directed|person|directed|movie|made|studio|made|movie|directed"
    arguments = [command, movies_file, "--label", "movie.receipts", "--trials", 20, "--path", path]
    table = cli(*arguments).out.split("\n\n")[0].splitlines()
    assert max(map(len, table)) <= 110
    assert path in "".join(line.split()[0] for line in table)
    assert path in cli(*arguments, "--format", "csv").out
