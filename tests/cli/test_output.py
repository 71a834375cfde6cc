import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.main import get_command

from relsql.cli import app
from relsql.cli.table import TableColumn, laid_out


@given(st.lists(st.text("ab|.( 日", max_size=120), min_size=1, max_size=4), st.integers(45, 100))
def test_a_table_fits_its_width_and_loses_no_text(cells, width):
    numbers = TableColumn("n", ["12345"] * len(cells), numeric=True)
    lines = laid_out([numbers, TableColumn("name", cells, numeric=False)], width).splitlines()
    assert max(map(cell_len, lines)) <= width
    assert "".join(lines[2:]).replace(" ", "") == "".join(f"12345{each}" for each in cells).replace(" ", "")


def test_columns_that_cannot_fit_follow_beside_the_first(cli, movies_file, monkeypatch):
    query = f"SELECT 'row' AS name, {', '.join(f'{1000000 + i} AS c{i}' for i in range(20))}"
    assert len(cli("sql", movies_file, query).out.splitlines()) == 3
    monkeypatch.setenv("COLUMNS", "60")
    out = cli("sql", movies_file, query).out
    assert max(map(len, out.splitlines())) <= 60
    assert re.findall(r"\d{7}", out) == [str(1000000 + i) for i in range(20)]
    assert all(part.splitlines()[2].startswith("row ") for part in out.split("\n\n"))


def test_diagnose_fits_a_narrow_terminal_with_a_long_path(cli, movies_file, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    path = "directed|person|directed|movie|made|studio|made|movie|directed"
    out = cli("diagnose", movies_file, "--label", "movie.receipts", "--trials", 20, "--path", path).out
    assert max(map(len, out.splitlines())) <= 80
    assert path in "".join(line.split()[0] for line in out.split("\n\n")[0].splitlines())


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_no_control_character_reaches_a_terminal(cli, movies_file, monkeypatch, form):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    query = "SELECT chr(27) || '[2J' || chr(155) || chr(7) AS \"a\x1b\", [chr(27)] AS b, {'k': chr(155)} AS c"
    out = cli("sql", movies_file, query, "--format", form).out
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", out)
    assert form != "json" or json.loads(out)[0]["a\x1b"] == "\x1b[2J\x9b\x07"


def test_help_lists_every_command_in_the_order_of_use(cli):
    out = cli("--help").out
    listed = re.findall(r"^  (\w[\w-]*) ", out.partition("From tables to predictions")[2], re.MULTILINE)
    assert listed[:7] == ["demo", "load", "info", "task", "rank", "fit", "predict"]
    assert sorted(listed) == sorted(get_command(app).commands)
    assert "Other commands" not in out
