"""A tour on synthetic movies, which needs no download and fits one screen."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relsql.cli.common import Format, SeedOption, limits
from relsql.cli.output import filled, print_frame

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_ROWS = 4


@commands.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write the data and the database.")] = Path(
        "relsql-demo"
    ),
    seed: SeedOption = 0,
) -> None:
    """Take a tour of relsql on synthetic movies.

    Example: relsql demo
    """
    from relsql.database import connect
    from relsql.report.wording import shell_word
    from relsql.synthetic import LABEL, write_movies

    mapping = write_movies(folder, rng=seed)
    # The folder is often inside a clone, where git should not list it.
    mapping.with_name(".gitignore").write_text("*\n", encoding="utf-8")
    database, saved, page = map(mapping.with_name, ["movies.duckdb", "hits.model", "report.html"])
    # The tour has nothing for the user to mend, so it gives no notices.
    logging.getLogger("relsql").setLevel(logging.ERROR)
    with connect(database, **limits) as db:
        db.load(mapping, replace=True)
        _show_risk(db.diagnose(LABEL), db.selection_bias(LABEL, adjusted=False))
        _show_findings(db.rank(LABEL))
        model = db.fit(LABEL, depth=1, test="year(released) = 2000")
        model.save(saved)
        print(f"\n{filled(model.summary()[0])}", flush=True)
        db.report(model, page)
    print(f"\nNext, open {page} in a browser, and try:")
    print(f"  relsql info {shell_word(str(database))}")
    print(f"  relsql rank {shell_word(str(database))} --label {LABEL}")
    print("  relsql load my.duckdb my_tables/")


def _show_risk(diagnosis: "pd.DataFrame", bias: "pd.DataFrame") -> None:
    studios, top = diagnosis.set_index("path").loc["made"], bias.iloc[0]
    text = (
        f"Which of {studios['n_linked']:,} synthetic movies are hits? Only runtime and directors' awards "
        "matter. But movies made by one studio fare alike, so they weigh as about "
        f"{studios['effective_n']:.0f} independent ones. Chi-square puts {top['path']} first in "
        f"{top['selected']:.0%} of trials on pure noise. Below, its p-value is p_naive:"
    )
    print(filled(text), flush=True)


def _show_findings(ranking: "pd.DataFrame") -> None:
    from relsql.report.ranking import rounded
    from relsql.report.sentences import findings

    usual = ranking.nlargest(_ROWS, "chi_square")
    print()
    print_frame(rounded(usual[["feature", "p_naive", "p_adjusted", "verdict"]]), Format.TABLE)
    print()
    for each in findings(ranking)[:2]:
        print(filled(each.sentence), flush=True)
