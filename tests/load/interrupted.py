"""Run `relsql load` again and again in forked processes, stopping each in another way. Print what each left.

    python -m tests.load.interrupted FOLDER POINTS

It is a program of its own because a process that has used DuckDB, as pytest's has, cannot fork safely.
"""

import json
import os
import resource
import shutil
import signal
import sys
import threading
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import relsql
from relsql.cli import main
from relsql.store.duckdb_store import DuckDBStore
from tests.load.helpers import contents, write

MAPPING = """
    [objects.t]
    file = "t.csv"
    key = "id"
    [links.in]
    file = "t.csv"
    source = { t = "id" }
    target = { group = "group" }
    """
LOADS = {"new": [], "replace": ["--replace"], "append": ["--append"]}


def forked(work, *arguments):
    """The exit status of `work`, run in a child with its output in a file."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    sys.stdout = sys.stderr = Path("output").open("w", buffering=1)  # noqa: SIM115
    try:
        work(*arguments)
    except SystemExit as stop:
        os._exit(stop.code or 0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(99)
    os._exit(0)


def state():
    def show():
        with relsql.connect("db.duckdb", read_only=True) as db:
            print(contents(db), db._store.rows("SELECT count(*) FROM degree_yx"))

    return (forked(show), Path("output").read_text()) if Path("db.duckdb").exists() else None


def load(source, options, before_statement):
    run, count = DuckDBStore._run, iter(range(10**9))

    def hooked(store, *arguments):
        before_statement(next(count))
        return run(store, *arguments)

    DuckDBStore._run = hooked
    main(["load", "db.duckdb", source, *options])


def killed_after(statement, seconds=0.0):
    def hook(number):
        if number == statement:
            threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL)).start()

    return hook


def disk_full_at(size):
    return lambda number: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def trials(name, points):
    def attempt(hook):
        for path in Path().glob("db.duckdb*"):
            path.unlink()
        if name != "new":
            shutil.copy("old.duckdb", "db.duckdb")
        status = forked(load, "new/m.toml", LOADS[name], hook)
        return status, Path("output").read_text(), state()

    *_, before = attempt(lambda number: os._exit(1))
    *_, after = attempt(lambda number: Path("statements").write_text(str(number)))
    last = int(Path("statements").read_text())
    stops = [("kill", killed_after(last * point // points)) for point in range(1, points)]
    # The commit and the checkpoint are among the last statements, and what follows them.
    stops += [("kill", killed_after(last - 3, 0.1 * point / points)) for point in range(points)]
    stops += [("full", disk_full_at(size)) for size in (20_000, 700_000)]
    for way, hook in stops:
        status, output, left = attempt(hook)
        outcome = "before" if left == before else "after" if left == after else str(left)[:300]
        yield {"load": name, "way": way, "status": status, "left": outcome, "output": output[-300:]}


def table(numbers):
    return "id,group,size\n" + "".join(f"{number},g{number % 7},{number * 3}\n" for number in numbers)


if __name__ == "__main__":
    for module in (
        "relsql.load.sources",
        "relsql.database",
        "alembic.command",
        "duckdb_sqlalchemy",
        "pandas",
    ):
        import_module(module)
    with chdir(sys.argv[1]):
        write(Path("old"), {"m.toml": MAPPING, "t.csv": table(range(100))})
        write(Path("new"), {"m.toml": MAPPING, "t.csv": table(range(100, 3000))})
        forked(main, ["load", "old.duckdb", "old/m.toml"])
        print(json.dumps([trial for name in LOADS for trial in trials(name, int(sys.argv[2]))]))
