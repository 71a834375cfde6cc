"""The methods of `Database` that run the feature languages."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, names_unknown_options
from relsql.database.base import Base
from relsql.database.stated_task import StatedTask, rows_question
from relsql.errors import UsageError
from relsql.features.languages.options import MAX_SIZE, ExtractionOptions
from relsql.files import PathLike
from relsql.store.catalog import find

if TYPE_CHECKING:
    import numpy as np

    from relsql.features.languages.lexicon import Lexicon
    from relsql.features.languages.result import Extraction
    from relsql.features.languages.translation import Generator, Generators


class Extracting(Base):
    def extract(
        self,
        type: str | StatedTask,
        generators: "Generators",
        *,
        label: Names | StatedTask = None,
        where: str | None = None,
        cutoff: Any = None,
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
        """Generate every ground instance of some FDL descriptions or RGFs, as a sparse matrix.

        An example never sees its own label, a source or a copy of it, or anything later than its time.

        Parameters
        ----------
        type : str or task
            The objects to describe, in the order of loading; or a task, for its rows and their labels.
        generators : str, RGF, or a list of them
            The types of feature, such as ``"(AND genre (made key))"``.
        label : str, list of str or task, optional
            What to predict. Objects that have none are left out. For pairs it is a link (true or false) or
            several (which one), by default those in `pairs`, and is hidden between a pair's two objects.
        where : str, optional
            A condition that keeps some of the objects.
        cutoff : optional
            The examples' time, as in `features`. By default, the one that `type` declares.
        pairs : optional
            Makes the examples pairs: rows of (key, key) or (key, key, time), names of links, or ``"*"`` for
            all. The sensor ``other`` marks the second object.
        within : str, optional
            A link between instances and their members, either of which `type` may name. The examples are
            then the instances, each with the features of all its members.
        roles : {"some", "all"}
            Whether ``(r D)`` holds if some filler is a D, or if there are fillers and all are.
        lexicon : Lexicon, path or list of str, optional
            Gives exactly the columns of an earlier result.
        min_count : int
            Drops the features that are active in fewer examples.
        values : {"binary", "count", "probability"}, optional
            Whether there is a match, how many, or the chance of one if links are independent.
        weights : mapping, optional
            For each link, the attribute that holds its weight or probability.
        keys : list, optional
            Exactly these objects, in this order, labelled or not.
        hide : str or list of str, optional
            More attributes that an example may not see on itself or, for pairs, more links.
        max_size : float
            A request that could give more active features is refused before it starts.

        Returns
        -------
        Extraction
            Its `matrix` has a row for each of its `keys` and `labels`, and a column for each of its `names`.

        Examples
        --------
        >>> db.extract("movie", "(made listed)").names
        ['(made listed(false))', '(made listed(true))']
        """
        from relsql.features.languages.extraction import extract

        options = self._examples(type, label, where, cutoff, keys, pairs, within)
        options = replace(options, hide=hide, roles=roles, values=values, weights=weights, max_size=max_size)
        return extract(self._store, options, generators, lexicon, min_count)

    def extension(
        self,
        type: str | StatedTask,
        description: "Generator",
        *,
        roles: str = "some",
        where: str | None = None,
        cutoff: Any = None,
        pairs: Any = None,
        within: str | None = None,
    ) -> list[Any]:
        """Find the examples that a description covers, or on which a formula of R is true.

        Parameters
        ----------
        description : str or RGF
            A bare sensor in it asks for any value.
        roles : {"some", "all"}
            With "all", ``(r D)`` also covers what has no filler.
        type, where, cutoff, pairs, within
            As in `extract`.

        Returns
        -------
        list
            The examples' keys.

        Examples
        --------
        >>> db.extension("movie", "(made location)", where="key IN ('7', '8')")
        ['7', '8']
        """
        from relsql.features.languages.extraction import extension

        options = self._examples(type, None, where, cutoff, None, pairs, within)
        return extension(self._store, replace(options, roles=roles), description)

    def extraction_sql(
        self,
        type: str | StatedTask,
        generators: "Generators",
        *,
        label: str | StatedTask | None = None,
        where: str | None = None,
        cutoff: Any = None,
        within: str | None = None,
        roles: str = "some",
        values: str | None = None,
        weights: Mapping[str, str] | None = None,
    ) -> dict[str, str]:
        """Write the SQL behind `extract`, which any DuckDB client can run.

        Parameters
        ----------
        type, generators, label, where, cutoff, within, roles, values, weights
            As in `extract`.

        Returns
        -------
        dict
            A statement for each type of feature. It gives a row for each example and match: `key`, the free
            sensors' values `v0`, `v1`, ... in the description's order, and `value` unless they are binary.

        Examples
        --------
        >>> statements = db.extraction_sql("movie", "(made location)")
        >>> db.sql(statements["(made location)"]).shape
        (1383, 2)
        """
        from relsql.features.languages.extraction import statements

        options = self._examples(type, label, where, cutoff, None, None, within)
        return statements(
            self._store, replace(options, roles=roles, values=values, weights=weights), generators
        )

    @names_unknown_options
    def kernel(
        self,
        type: str | StatedTask,
        generators: "Generators",
        rows: Any = None,
        columns: Any = None,
        *,
        label: Names | StatedTask = None,
        where: str | None = None,
        cutoff: Any = None,
        pairs: Any = None,
        within: str | None = None,
        roles: str = "some",
        values: str | None = None,
        weights: Mapping[str, str] | None = None,
        keys: Iterable[Any] | None = None,
        hide: Names = None,
        max_size: float = MAX_SIZE,
    ) -> "np.ndarray":
        """Compute the dot products of examples' features, without listing the features of a conjunction.

        The kernel of an AND is the product of its parts' kernels, so ``(AND a b c)`` with 1,000 values of
        each on an object costs 3,000 entries, not 10^9.

        Parameters
        ----------
        rows, columns : list, optional
            Keys or, with ``pairs=True``, pairs of keys. By default the rows are all the examples, and the
            columns are the rows.
        type, generators, label, where, cutoff, pairs, within, roles, values, weights, keys, hide, max_size
            As in `extract`.

        Returns
        -------
        ndarray
            Rows by columns.

        Examples
        --------
        A movie shares its one genre and its one studio with itself:

        >>> db.kernel("movie", ["genre", "(made key)"], ["7"])
        array([[2.]])
        """
        from relsql.features.languages.kernel import gram

        n_rows, first = None, 0
        if rows is not None:
            rows = list(rows)
            both = rows if columns is None else [*rows, *columns]
            keys, pairs = (both, None) if pairs is None else (keys, both)
            n_rows, first = len(rows), 0 if columns is None else len(rows)
        elif columns is not None or pairs is True:
            raise UsageError("Give the keys of the rows too.")
        options = self._examples(type, label, where, cutoff, keys, pairs, within)
        options = replace(options, hide=hide, roles=roles, values=values, weights=weights, max_size=max_size)
        return gram(self._store, options, generators, n_rows, first)

    def _examples(
        self, type: Any, label: Any, where: str | None, cutoff: Any, keys: Any, pairs: Any, within: str | None
    ) -> ExtractionOptions:
        """The options that say which examples there are."""
        from relsql.features.languages.examples import key_array

        task = next((each for each in (type, label) if isinstance(each, StatedTask)), None)
        links, label = (None, label) if pairs is None or task else (label, None)
        names_link = isinstance(label, str) and find(label, self.catalog.link_types) is not None
        if names_link or isinstance(label, list | tuple):
            raise UsageError("Links are the labels of pairs. Say which with `pairs`, such as pairs='*'.")
        if keys is not None and where is not None:
            raise UsageError("Choose the examples with `keys` or with `where`, not both.")
        keys = None if keys is None else key_array(keys)
        question = rows_question(task, None if label is task else label, where, keys, cutoff)
        if not task:
            question = replace(question, all_rows=question.rows is not None)
        name = None if type is task else type
        return ExtractionOptions(name, question, task is not None, links, pairs=pairs, within=within)
