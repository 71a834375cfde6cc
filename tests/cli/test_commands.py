import csv
import io
import json
import shlex
import signal
import subprocess
import sys
import time

import pytest
from typer.main import get_command

from relsql.cli import app


def test_the_demo_runs_twice_on_one_screen_and_says_that_it_is_synthetic(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = cli("demo"), cli("demo")
    assert (first.status, first.out) == (0, second.out)
    assert "synthetic" in first.out
    assert "Chi-square puts made first" in " ".join(first.out.split())
    assert "runtime is above" in first.out
    assert "AUC" in first.out
    lines = (first.out + first.err).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert (tmp_path / "relsql-demo" / ".gitignore").read_text() == "*\n"
    for line in lines[-3:-1]:
        assert cli(*shlex.split(line)[1:]).status == 0


def test_the_demo_leaves_other_files_alone(cli, tmp_path):
    (tmp_path / "movies.csv").write_text("mine")
    assert cli("demo", tmp_path).status == 2
    assert (tmp_path / "movies.csv").read_text() == "mine"


def test_info_lists_types_and_attributes(cli, movies_file):
    types = {row["name"]: row for row in json.loads(cli("info", movies_file, "--format", "json").out)}
    assert (types["movie"]["count"], types["made"]["source_type"]) == (1383, "studio")
    assert "derived: opening_weekend > 2000000" in cli("info", movies_file, "movie").out
    assert "Did you mean 'studio'" in cli("info", movies_file, "stdio").err


def test_diagnose_says_what_its_numbers_mean(cli, movies_file):
    run = cli("diagnose", movies_file, "--label", "movie.receipts", "--format", "json")
    made = json.loads(run.out)[0]
    assert (
        f"the 1,383 movies with a studio weigh as about {made['effective_n']:.0f} independent ones"
        in " ".join(run.err.split())
    )


def test_bias_prints_only_its_table_as_csv(cli, movies_file):
    run = cli(
        "bias", movies_file, "--label", "movie.receipts", "--trials", 50, "--path", "made", "--format", "csv"
    )
    assert [row["path"] for row in csv.DictReader(io.StringIO(run.out))] == ["made", "self"]


def test_users_text_stays_text(cli, movies_file):
    query = "SELECT '=1+1' AS \"@a\", -2 AS b, '[red]x[/red]' || chr(27) AS c, NULL AS d, 'nan'::DOUBLE AS d"
    assert cli("sql", movies_file, query, "--format", "csv").out.startswith("'@a,b,c,d,d\n'=1+1,-2,")
    assert r"[red]x[/red]\x1b" in cli("sql", movies_file, query).out
    assert json.loads(cli("sql", movies_file, query, "--format", "json").out) == [
        {"@a": "=1+1", "b": -2, "c": "[red]x[/red]\x1b", "d": None, "d_5": None}
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["sql", "SELECT * FROM linkag"], 2, "linkage"),
        (["sql", " "], 2, "empty"),
        (["sql", "DROP TABLE objects"], 1, "read-only"),
        (["diagnose", "--label", "movie.runtime > 0"], 1, "is constant"),
        (["bias", "--label", "movie.receipt"], 2, "Did you mean 'receipts'"),
        (["bias", "--label", "movie.receipts", "--trials", "0"], 2, "--trials"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(cli, movies_file, arguments, status, message):
    run = cli(arguments[0], movies_file, *arguments[1:])
    assert (run.status, run.out) == (status, "")
    assert message in run.err


@pytest.mark.parametrize("arguments", [["--help"], ["info", "DB"], ["sql", "DB", "SELECT * FROM linkage"]])
def test_light_commands_import_no_heavy_library(movies_file, arguments):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "relsql",
        *(movies_file if a == "DB" else a for a in arguments),
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"pandas", "scipy", "sklearn", "sqlalchemy", "sqlglot"}


def test_ctrl_c_stops_an_endless_query(movies_file):
    endless = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 0"
    # Tests that run in the background inherit a SIGINT that is ignored.
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "import relsql.database, relsql.cli; print(flush=True); relsql.cli.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, "sql", movies_file, endless], stdout=-1, stderr=-1
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()


@pytest.mark.parametrize("name", get_command(app).commands)
def test_each_commands_help_shows_an_example(cli, name):
    assert f"relsql {name}" in cli(name, "--help").out.split("\n", 1)[1]


def test_progress_shows_on_a_terminal_and_stays_out_of_the_result(cli, movies_file, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run = cli("permute", movies_file, "--label", "movie.receipts", "--path", "made", "--format", "json")
    assert "Permuting labels through made" in run.err
    assert json.loads(run.out)[0]["p_value"] == 0.001
