"""The methods of `Database` that run the feature languages."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names
from relsql.database.base import Base
from relsql.features.languages.options import MAX_SIZE, ExtractionOptions
from relsql.files import PathLike

if TYPE_CHECKING:
    import numpy as np

    from relsql.features.languages.lexicon import Lexicon
    from relsql.features.languages.result import Extraction
    from relsql.features.languages.translation import Generator, Generators


class Extracting(Base):
    def extract(
        self,
        type: str,
        generators: "Generators",
        *,
        label: Names = None,
        where: str | None = None,
        pairs: Any = None,
        within: str | None = None,
        roles: str = "some",
        lexicon: "Lexicon | PathLike | Iterable[str] | None" = None,
        min_count: int = 1,
        values: str | None = None,
        weights: Mapping[str, str] | None = None,
        keys: Iterable[Any] | None = None,
        hide: Names = None,
        max_size: float = MAX_SIZE,
    ) -> "Extraction":
        """Every ground instance of one FDL description or RGF, or of a list of them, as a sparse matrix.

        `db.extract("person", "(AND key (father key))")` gives Andrew the feature
        `(AND (father key(James)) key(Andrew))`, and one like it for each of his other children.

        The examples, a row each, are one of:

        - The objects of `type`, in the order of loading: those that meet `where` and have a known `label`,
          or exactly `keys`.
        - With `within`, a link between instances and their members, the instances. A feature is active where
          it holds of any member. `type` may be either end; `label`, `where` and `keys` are the instance's.
        - With `pairs`: rows of (key, key) or (key, key, time), the names of links, or "*" for all. The sensor
          `other` marks the second object. `label` is a link (true or false) or several (which one), and by
          default those in `pairs`.

        An example never sees its own label, what that was derived from, or the attributes in `hide`; a pair
        never sees the label's links, or those in `hide`, between its two objects. A timed example sees only
        the past.

        `(r D)` holds if some filler is a D or, with `roles="all"`, if there are fillers and all are. `values`
        is "binary", "count" (how many matches) or "probability" (that there is one, if links are
        independent), and `weights` maps a link to the attribute that holds its weight or probability.

        A feature active in fewer than `min_count` examples is dropped. With the `lexicon` of an earlier
        result, or its file, the columns are exactly that one's. A request that could give more than
        `max_size` active features is refused before it starts.
        """
        from relsql.features.languages.extraction import extract

        request = ExtractionOptions(
            type, label, where, keys, pairs, within, hide, roles, values, weights, max_size
        )
        return extract(self._store, request, generators, lexicon, min_count)

    def extension(
        self,
        type: str,
        description: "Generator",
        *,
        roles: str = "some",
        where: str | None = None,
        pairs: Any = None,
        within: str | None = None,
    ) -> list[Any]:
        """The keys of the examples that a description covers, or on which a formula of R is true.

        A bare sensor asks for any value. With `roles="all"`, `(r D)` also covers what has no filler.
        """
        from relsql.features.languages.extraction import extension

        request = ExtractionOptions(type, where=where, pairs=pairs, within=within, roles=roles)
        return extension(self._store, request, description)

    def extraction_sql(
        self,
        type: str,
        generators: "Generators",
        *,
        label: str | None = None,
        where: str | None = None,
        within: str | None = None,
        roles: str = "some",
        values: str | None = None,
        weights: Mapping[str, str] | None = None,
    ) -> dict[str, str]:
        """The SQL behind `extract`, which any DuckDB client can run: a statement for each type of feature.

        Each gives a row for each example and match: `key`, the free sensors' values `v0`, `v1`, ... in the
        order of the description that is its key, and `value` unless features are binary.
        """
        from relsql.features.languages.extraction import statements

        request = ExtractionOptions(
            type, label, where, within=within, roles=roles, values=values, weights=weights
        )
        return statements(self._store, request, generators)

    def kernel(
        self, type: str, generators: "Generators", rows: Any = None, columns: Any = None, **options: Any
    ) -> "np.ndarray":
        """The dot products of examples' features, without listing the features of a conjunction.

        `rows` and `columns` are keys, or with `pairs=True` pairs of keys. By default the rows are all the
        examples, and the columns are the rows. `options` are those of `extract`, except `lexicon` and
        `min_count`. The kernel of an AND is the product of its parts' kernels, so `(AND a b c)` with 1,000
        values of each on an object costs 3,000 entries, not 10^9.
        """
        from relsql.features.languages.kernel import gram

        return gram(self._store, ExtractionOptions(type, **options), generators, rows, columns)
