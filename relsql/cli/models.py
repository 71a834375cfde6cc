"""The commands that fit a model and predict with it."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relsql.cli.common import (
    AllowOption,
    DatabasePath,
    ExcludeOption,
    Format,
    FormatOption,
    HubsOption,
    IncludeOption,
    PathsOption,
    SeedOption,
    reading,
)
from relsql.cli.output import explain, notice, print_frame
from relsql.cli.task_options import TaskOptions, takes_task
from relsql.errors import UsageError
from relsql.files import FORMULA_START, written_whole

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_FEATURES_SHOWN = 3
_TABLE_ROWS = 20


@commands.command()
@takes_task
def fit(
    database: DatabasePath,
    task: TaskOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model to this file.")
    ] = None,
    test_from: Annotated[str | None, typer.Option(help="Test on the rows from this time on.")] = None,
    test: Annotated[str | None, typer.Option(help="Test on the objects that meet this condition.")] = None,
    metric: Annotated[str | None, typer.Option(help="auc, log_loss, accuracy, mae or rmse.")] = None,
    learner: Annotated[
        str | None, typer.Option(help="boosting or linear. Default: chosen or averaged.")
    ] = None,
    gap: Annotated[
        list[str] | None,
        typer.Option(help="How old the data will be when predicting, such as '7 days'. Twice for a range."),
    ] = None,
    features: Annotated[
        list[str] | None, typer.Option("--feature", help="A feature by name. Repeat for more.")
    ] = None,
    depth: Annotated[int | None, typer.Option(min=0, help="How many links away to look. Default: 2.")] = None,
    window: Annotated[
        list[str] | None, typer.Option(help="Look back only this far. Repeat for more.")
    ] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    allow: AllowOption = None,
    neighbor_labels: Annotated[bool, typer.Option(help="Read other rows' labels where that helps.")] = True,
    max_features: Annotated[
        int | None, typer.Option(min=1, help="How many features to keep. Default: 500 beyond own attributes.")
    ] = None,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Fit a model, and score it on held-out rows.

    Example: relsql fit shop.duckdb --label "customer.count(bought[next 30 days]) = 0" -o churn.model
    """
    from relsql.models.metrics import figure
    from relsql.report.wording import counted

    # The file is opened first, so that a wrong path does not cost a whole fit.
    with reading(database) as db, written_whole(output) if output else nullcontext() as draft:
        model = db.fit(
            task.stated(db),
            test_from=test_from,
            test=test,
            metric=metric,
            learner=learner,
            gap=gap or None,
            features=features or None,
            depth=depth,
            window=window or None,
            include=include,
            exclude=exclude,
            allow=allow,
            neighbor_labels=neighbor_labels,
            max_features=max_features,
            paths=paths,
            hubs=hubs,
            rng=seed,
        )
        if draft:
            model.save(draft)
        n_objects = db.catalog.object_type(model.feature_set.type).n_objects
    scores, names = model.scores, model.features["feature"]
    if form is Format.TABLE:
        scores = scores[scores["metric"] == model.metric].copy()
        scores[["value", "low", "high"]] = scores[["value", "low", "high"]].map(figure)
    print_frame(scores, form)
    leading = f", most of all {'; '.join(names[:_FEATURES_SHOWN])}" if len(names) else ""
    explain(
        [*model.summary(), f"It uses {model.learner} on {counted(len(names), 'feature')}{leading}."], form
    )
    if output:
        # Unless it is a forecast, `predict` scores the objects with no label, and there may be none.
        all_labelled = model.evaluation.n_rows >= n_objects and "last value" not in model.evaluation.over
        new = " --with NEW_TABLES/" if all_labelled and not model.question.by_cutoff else ""
        notice(f"Saved the model to {output}. Next: relsql predict {database} {output}{new} -o scores.csv")


@commands.command()
def predict(
    database: DatabasePath,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `relsql fit` saved.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .csv, .csv.gz or .parquet file.")
    ] = None,
    at: Annotated[
        list[str] | None, typer.Option(help="A cutoff. Repeat for more. Default: the end of the data.")
    ] = None,
    rows: Annotated[
        Path | None,
        typer.Option(help="A file of the keys to predict, with any times; or rows of their table."),
    ] = None,
    new_tables: Annotated[
        Path | None, typer.Option("--with", help="New tables to read beside DB, which is not changed.")
    ] = None,
    reasons: Annotated[int, typer.Option(min=0, help="How many reasons to give for each row.")] = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Predict with a saved model: at the end of the data, or for the objects that have no label.

    Example: relsql predict shop.duckdb churn.model -o scores.csv
    """
    from relsql.database.model import load_model
    from relsql.report.wording import counted

    if output and not output.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise UsageError(f"Cannot tell the format of {output}. End its name in .csv, .csv.gz or .parquet.")
    fitted = load_model(model)
    with reading(database) as stored, stored.scratch_copy() if new_tables else nullcontext(stored) as db:
        if new_tables:
            db.load(new_tables, update=True)
        found = fitted.predict(db, at=at or None, rows=rows, reasons=reasons).reset_index()
    if output:
        _write(found, output)
        notice(f"Wrote {counted(len(found), 'prediction')} to {output}.")
    elif form is Format.TABLE and len(found) > _TABLE_ROWS:
        print_frame(found.head(_TABLE_ROWS), form)
        explain([f"These are the first {_TABLE_ROWS} of {len(found):,} rows; -o writes them all."], form)
    else:
        print_frame(found, form)


def _write(found: "pd.DataFrame", path: Path) -> None:
    with written_whole(path) as draft:
        if path.suffix.lower() == ".parquet":
            # The values of a reason are of any type, and a Parquet column has one.
            mixed = [name for name in found if name.startswith("value_")]
            found.astype(dict.fromkeys(mixed, "string")).to_parquet(draft, index=False)
        else:
            found.replace(FORMULA_START, r"'\g<0>", regex=True).to_csv(draft, index=False)
