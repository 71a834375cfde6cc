"""The saved figures of a run, and the Markdown table of them."""

import json
import os
import platform
import re
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.figures import Figure

START, END = "<!-- figures start -->", "<!-- figures end -->"


def save(figure: Figure, path: Path) -> None:
    with path.open("a") as file:
        print(json.dumps(asdict(figure)), file=file)
    print(row(figure), flush=True)


def run_section(name: str, path: Path) -> None:
    for figure in import_module(f"benchmarks.{name}").figures():
        save(figure, path)


def saved(path: Path) -> list[Figure]:
    return [Figure(**json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:.2g}"


def row(figure: Figure) -> str:
    unit = figure.unit if figure.unit in ("x", "%", "") else f" {figure.unit}"
    result = "failed" if figure.value is None else number(figure.value) + unit
    bounds = {"≥": figure.at_least, "≤": figure.at_most}
    cells = [
        figure.what + (f" ({figure.note})" if figure.note else ""),
        f"**{result}, missed**" if figure.missed else result,
        " ".join(f"{sign} {bound:g}{unit}" for sign, bound in bounds.items() if bound is not None),
        *("" if value is None else number(value) for value in (figure.seconds, figure.peak)),
    ]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def hardware() -> str:
    about = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", about.read_text() if about.exists() else "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Measured on {cores} cores ({model[1] if model else platform.machine()}) with {gigabytes:.0f} GB, "
        f"under {platform.system()}, Python {platform.python_version()} and DuckDB {version('duckdb')}."
    )


def markdown(sections: dict[str, list[Figure]]) -> str:
    """One table, in which each section's figures stand under its title."""
    judged = [f for each in sections.values() for f in each if f.at_least or f.at_most or f.missed]
    lines = [
        hardware(),
        f"{sum(not figure.missed for figure in judged)} of {len(judged)} targets are met.",
        "",
        "| What | Result | Target | Seconds | Peak GB |",
        "|---|--:|--:|--:|--:|",
    ]
    for title, figures in sections.items():
        lines += [f"| **{title}** | | | | |", *map(row, figures)]
    return "\n".join(lines)


def write_into(page: Path, table: str) -> None:
    """Replace what stands between the page's two marks."""
    before, rest = page.read_text().split(START)
    page.write_text(f"{before}{START}\n{table}\n{END}{rest.split(END)[1]}")
