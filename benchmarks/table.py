"""The saved figures of a run, and the tables of them."""

import json
import os
import platform
import re
from collections.abc import Iterable
from dataclasses import asdict, fields
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from subprocess import check_output

import pandas as pd

from benchmarks.figures import Figure

START, END = "<!-- figures start -->", "<!-- figures end -->"
# The figures that the page opens with: a section, and a pattern for what was measured.
HEADLINES = [
    ("models", "rolling"),
    ("models", "^Retail, AUC"),
    ("models", "^Retail: .*getml"),
    ("window_peers", "12,204,870"),
    ("windows", "^24 windowed.*range join"),
    ("features", "^200,000 movies, depth 2.*(hand-written|featuretools)"),
]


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


def markdown(figures: Iterable[Figure]) -> str:
    header = ["| What | Result | Target | Seconds | Peak GB |", "|---|--:|--:|--:|--:|"]
    return "\n".join([*header, *map(row, figures)])


def write_into(page: Path, sections: dict[str, list[Figure]]) -> None:
    """Renew these sections in the CSV file beside the page, and the headlines between the page's two marks.

    Each row keeps the commit that it was measured at, so a section that was not run again shows its age.
    """
    file, commit = page.with_suffix(".csv"), check_output(["git", "rev-parse", "--short", "HEAD"], text=True)
    new = [
        {"section": name, **asdict(figure), "commit": commit.strip()}
        for name, figures in sections.items()
        for figure in figures
    ]
    old = pd.read_csv(file, dtype={"commit": str})
    table = pd.concat([old[~old["section"].isin(sections)], pd.DataFrame(new)])
    table.sort_values("section", kind="stable").to_csv(file, index=False, float_format="%.4g")
    records = table.fillna({"unit": "", "note": ""}).astype(object).where(lambda each: each.notna(), None)
    figures = [
        (each["section"], Figure(**{field.name: each[field.name] for field in fields(Figure)}))
        for each in records.to_dict("records")
    ]
    judged = [each for _, each in figures if each.at_least or each.at_most or each.missed]
    shown = [
        figure
        for section, pattern in HEADLINES
        for name, figure in figures
        if name == section and re.search(pattern, figure.what)
    ]
    met = f"Of all {len(judged)} targets, {sum(not each.missed for each in judged)} are met."
    before, rest = page.read_text().split(START)
    page.write_text(f"{before}{START}\n{markdown(shown)}\n\n{hardware()}\n{met}\n{END}{rest.split(END)[1]}")
