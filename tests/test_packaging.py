import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package_and_none_outside_relsql():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = ["relsql", "schema", "migrations", "queries"]
    found = [
        ".".join(each.parent.relative_to(ROOT).parts)
        for name in folders
        for each in (ROOT / name).rglob("__init__.py")
    ]
    assert sorted(listed) == sorted(name if name.startswith("relsql") else f"relsql.{name}" for name in found)


def test_the_command_prints_its_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    run = cli("--version")
    assert (run.status, run.out) == (0, f"relsql {version}\n")
