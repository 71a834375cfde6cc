"""The feature generating function (Definition 5.7), and extensions (Definition 5.2)."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pyarrow as pa

from relsql.errors import UsageError, at_least
from relsql.features.languages import result, tree
from relsql.features.languages.compiler import TreeCompiler
from relsql.features.languages.lexicon import Lexicon
from relsql.features.languages.matrix import feature_matrix
from relsql.features.languages.options import ExtractionOptions
from relsql.features.languages.plan import ExtractionPlan, planned
from relsql.features.languages.result import Extraction
from relsql.features.languages.sizes import check_size
from relsql.features.languages.translation import Generator, Generators
from relsql.files import PathLike
from relsql.sql.text import union_all
from relsql.store.batch import Batch
from relsql.store.connection import Store

logger = logging.getLogger("relsql")


def extract(
    store: Store,
    options: ExtractionOptions,
    generators: Generators,
    lexicon: Lexicon | PathLike | Iterable[str] | None = None,
    min_count: int = 1,
) -> Extraction:
    at_least("min_count", min_count, 1)
    fixed = None if lexicon is None else Lexicon.of(lexicon, options.roles, options.measure)
    with planned(store, options, generators) as plan:
        examples = example_rows(plan)
        matrix, names = feature_matrix(plan, min_count if fixed is None else 1)
    if fixed is not None:
        found, matrix, names = matrix.nnz, fixed.arrange(matrix, names), fixed.array
        if found and not matrix.nnz:
            logger.warning("None of these features is in the lexicon. Was it made from the same generators?")
    classes = fixed.classes if fixed is not None and fixed.classes else result.classes(examples)
    columns = Lexicon(names, roles=options.roles, values=options.measure, classes=classes)
    return Extraction(matrix, examples, columns, plan.reads_labels, plan.reads)


def example_rows(plan: ExtractionPlan) -> pa.Table:
    """Each example's key or keys, and its label, in the order of the matrix."""
    return plan.store.arrow(f"SELECT {', '.join(plan.examples.shown)} FROM ({plan.examples.sql}) ORDER BY e")


def extension(store: Store, options: ExtractionOptions, description: Generator) -> list[Any]:
    """The keys of the examples that a description or formula covers. A free sensor asks for any value."""
    with planned(store, options, description) as plan, ExitStack() as stack:
        nodes = [tree.existential(node) for node in plan.nodes]
        check_size(replace(plan, nodes=nodes))
        roles = "some" if options.roles == "some" else "all or none"
        compiler = TreeCompiler(plan.examples, roles, "binary", plan.members)
        covered = union_all([compiler.query(node) for node in nodes] or ["SELECT NULL WHERE FALSE"])
        query = f"SELECT * FROM {compiler.walker.table} WHERE e IN ({covered})"
        sql = Batch(store, stack, compiler.steps, [query]).prepared(query)
        return result.example_keys(example_rows(replace(plan, examples=replace(plan.examples, sql=sql))))


def statements(store: Store, options: ExtractionOptions, generators: Generators) -> dict[str, str]:
    """For each type of feature, one statement for `(key, v0, v1, ...[, value])`: its sensors' values."""
    with planned(store, options, generators, standalone=True) as plan:
        for sensor in (each for node in plan.nodes for each in tree.walk(node)):
            if isinstance(sensor, tree.Sensor) and sensor.computed and sensor.computed.function:
                raise UsageError(f"The sensor {sensor.name} is computed in Python, so it has no SQL.")
        compiler = TreeCompiler(plan.examples, options.roles, options.measure, plan.members)
        return {str(tree.shown(node)): compiler.statement(node) for node in plan.nodes}
