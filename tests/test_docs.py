"""Run every code block of the README and the manual, a page at a time, as a reader would."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

import relsql
from relsql.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r'^(?P<skip><!-- needs (outside data|Spark) -->\n)?```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n'
    r"(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


def run_console(code, cli):
    """Installing and testing are the other commands, and the scripts in .ci do those."""
    for line in re.findall(r"^\$ (relsql .*)", code.replace("\\\n", " "), re.MULTILINE):
        command, _, output = line.partition(" > ") if re.search(r" > [\w./]+$", line) else (line, "", "")
        run = cli(*shlex.split(command, comments=True)[1:])
        assert run.status == 0, f"{line}\n{run.err}"
        if output:
            Path(output).write_text(run.out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_runs(page, movies_file, cli, tmp_path, monkeypatch, request):
    shutil.copy(movies_file, tmp_path)
    if page.name == "tutorial.md":
        shutil.copy(request.getfixturevalue("data") / "retail" / "online_retail.parquet", tmp_path)
    monkeypatch.chdir(tmp_path)
    run_blocks(page.read_text(encoding="utf-8"), cli)


def run_blocks(text, cli):
    namespace = {}
    for block in BLOCK.finditer(text):
        if block["skip"]:
            continue
        if block["file"]:
            Path(block["file"]).parent.mkdir(exist_ok=True)
            Path(block["file"]).write_text(block["code"], encoding="utf-8")
        elif block["language"] == "python":
            exec(compile(block["code"], "the page", "exec"), namespace)
        elif block["language"] == "console":
            run_console(block["code"], cli)
        elif block["language"] == "sql":
            with relsql.connect("movies.duckdb", read_only=True) as db:
                assert len(db.sql(block["code"]).columns)
        else:
            assert block["language"] in ("text", "toml"), "this kind of block is not run"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_api_page_lists_every_method_and_command():
    listed = set(re.findall(r"`([\w-]+)`", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    methods = {name for name in dir(relsql.Database) if not name.startswith("_")}
    assert (methods | set(get_command(app).commands)) - listed == {"demo"}
