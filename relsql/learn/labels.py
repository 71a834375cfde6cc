"""The `label` of an estimator that makes features."""

from typing import Literal, TypeVar

from relsql.errors import UsageError
from relsql.features.languages import translation, tree

Label = TypeVar("Label")


def stored_label(label: Label | Literal[False] | None, *, automatic: bool) -> Label | None:
    """The label to hide. Features that are chosen automatically would read one that is not named."""
    if label is None and automatic:
        raise UsageError(
            "These features are chosen automatically, so they would read the label itself. Name it, as in "
            "label='movie.receipts', or pass label=False if nothing in the database gives it away."
        )
    return None if label is False else label


def has_wildcard(generators: translation.Generators) -> bool:
    nodes = translation.templates(generators)
    return any(isinstance(each, tree.Automatic) for node in nodes for each in tree.walk(node))
