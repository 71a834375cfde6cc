"""What a call to extract asks for, apart from the generators."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names
from relsql.errors import UsageError, at_least, one_of
from relsql.features.languages.tree import ROLES

if TYPE_CHECKING:
    from relsql.tasks.question import Question

VALUES = ("binary", "count", "probability")
# The most active features, over all examples, that relsql builds unless told otherwise: about 2.4 GB as CSR.
MAX_SIZE = 200_000_000


@dataclass(frozen=True)
class ExtractionOptions:
    """Most fields are arguments of `Database.extract`, which documents them.

    `question` asks for the objects or instances, and `links` are the label of pairs. A `stated` question came
    as a task, whose rows keep their order.
    """

    type: str | None
    question: "Question"
    stated: bool = False
    links: Names = None
    pairs: Any = None
    within: str | None = None
    hide: Names = None
    roles: str = "some"
    values: str | None = None
    weights: Mapping[str, str] | None = None
    max_size: float = MAX_SIZE

    def __post_init__(self) -> None:
        one_of("reading of roles", self.roles, ROLES)
        one_of("kind of values", self.measure, VALUES)
        at_least("max_size", self.max_size, 1)
        if self.pairs is not None and (
            self.within is not None or self.stated or self.question.rows is not None
        ):
            raise UsageError("Examples are pairs, or else objects or instances: `pairs` goes alone.")
        if self.pairs is not None and self.question.cutoff is not None:
            raise UsageError("Pairs take no `cutoff`. Give `pairs` as rows of (key, key, time).")
        if self.weights is not None and not isinstance(self.weights, Mapping):
            raise UsageError("`weights` maps a link to its attribute, as in {'cites': 'confidence'}.")
        if self.weights and self.measure == "binary":
            raise UsageError("Binary features have no use for `weights`. Ask for count or probability.")
        if self.measure == "probability" and self.roles == "all":
            raise UsageError("Probabilities are defined for roles='some' alone.")

    @property
    def measure(self) -> str:
        """What the matrix holds."""
        return self.values or ("probability" if self.weights else "binary")
