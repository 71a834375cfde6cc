"""The command that runs the feature description language."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from relsql.cli.common import DatabasePath, Format, FormatOption, WhereOption, reading
from relsql.cli.output import notice, print_frame
from relsql.errors import UsageError
from relsql.features.languages.options import MAX_SIZE

commands = typer.Typer()


class Roles(StrEnum):
    SOME = "some"
    ALL = "all"


class Values(StrEnum):
    BINARY = "binary"
    COUNT = "count"
    PROBABILITY = "probability"


@commands.command()
def extract(
    database: DatabasePath,
    type: Annotated[str, typer.Argument(help="The type of object that the descriptions describe.")],
    descriptions: Annotated[list[str], typer.Argument(help="FDL descriptions, such as '(father key)'.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write svmlight here, and the lexicon beside it.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(help="What to predict: type.attribute or, for pairs, links. It is hidden."),
    ] = None,
    where: WhereOption = None,
    cutoff: Annotated[
        str | None, typer.Option(help="Show nothing later than this date, number or expression.")
    ] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option(help="Examples are the pairs that this link joins; '*' is all. Repeat."),
    ] = None,
    within: Annotated[
        str | None, typer.Option(help="Examples are instances, whose members this links.")
    ] = None,
    roles: Annotated[Roles, typer.Option(help="Whether (r D) is about some filler or all.")] = Roles.SOME,
    values: Annotated[
        Values | None, typer.Option(help="What a feature's value is. [default: binary]")
    ] = None,
    weights: Annotated[
        list[str] | None, typer.Option("--weight", help="LINK.ATTRIBUTE: a link's weight or probability.")
    ] = None,
    lexicon: Annotated[Path | None, typer.Option(help="Use the columns of this saved lexicon.")] = None,
    min_count: Annotated[int, typer.Option(min=1, help="Drop features active in fewer examples.")] = 1,
    max_size: Annotated[float, typer.Option(help="Refuse more active features than this.")] = MAX_SIZE,
    form: FormatOption = Format.TABLE,
) -> None:
    """Generate every ground instance of some types of feature.

    Example: relsql extract movies.duckdb movie "(AND genre (made key))" -o features.svm
    """
    saved = output.with_suffix(".lexicon.json") if output and output.name else None
    if output and output.suffix.lower() in (".csv", ".json", ".parquet"):
        raise UsageError("-o writes svmlight, as in -o features.svm. For CSV or JSON, use --format and >.")
    if any("." not in weight for weight in weights or ()):
        raise UsageError("Write a weight as LINK.ATTRIBUTE, such as --weight cites.confidence.")
    with reading(database) as db:
        result = db.extract(
            type,
            descriptions,
            label=label[0] if label and len(label) == 1 else label,
            where=where,
            cutoff=cutoff,
            pairs=pairs,
            within=within,
            roles=roles.value,
            values=values and values.value,
            weights={link: name for link, _, name in (weight.partition(".") for weight in weights or ())},
            lexicon=lexicon,
            min_count=min_count,
            max_size=max_size,
        )
    if output is None:
        frame = result.frame
        if pairs:
            frame.insert(1, "other_key", frame["key"].str[1])
            frame["key"] = frame["key"].str[0]
        print_frame(frame, form)
        return
    result.to_svmlight(output)
    notice(f"Wrote {len(result.keys):,} examples with {len(result.lexicon):,} features to {output}.")
    if saved and lexicon is None:
        result.lexicon.save(saved)
        notice(f"Their names are in {saved}. Give it as --lexicon to get the same columns for other data.")
