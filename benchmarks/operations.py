"""Every public operation on every shape, at two sizes: its growth, and its time beside hand-written SQL.

Each step's own figures go to stderr. RELSQL_BENCH_SHAPES, names with a semicolon between them, takes fewer.
"""

import io
import os
import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import relsql
from benchmarks import by_hand, shapes
from benchmarks.figures import Figure, Step, StepFailed, alone, failed, faster, memory, slower, timed
from relsql import cli

# Statistics run on the first two sizes, and what is all SQL on the last two. Wide shapes get fewer items.
SIZES = (2_000, 20_000, 200_000)
FEWER = {"30 link types": 4, "1,500 attributes": 10}
TIMEOUT = 40

DB, LABEL, FEATURE = "shape.duckdb", "item.label", "mean(link.size)"
STUDY = f"{DB} --label {LABEL}"
VIEW = "WHERE link = 'link' AND x_type = 'item'"

Work = str | Callable[[relsql.Database], object]
# Text is a command, whose API method it times too.
STATISTICS: dict[str, Work] = {
    "`relsql diagnose`": f"diagnose {STUDY} --trials 200",
    "`relsql bias`": f"bias {STUDY} --trials 50",
    "`relsql rank`": f"rank {STUDY}",
    "`relsql effective-size`": f"effective-size {STUDY} --trials 200",
    "`relsql permute`": f"permute {STUDY} --path link --permutations 199",
    "`relsql bootstrap`": f"bootstrap {STUDY} --feature '{FEATURE}' --samples 50",
    "`relsql features -o`": f"features {DB} item --label {LABEL} --max-features 20000 -o x.parquet",
    "`degrees`": lambda db: db.degrees(LABEL),
    "`random_scores`": lambda db: db.random_scores(LABEL, paths="link", trials=100),
    "`search_bias`": lambda db: db.search_bias(LABEL, paths="link", trials=100),
    "`local_search`": lambda db: db.local_search(LABEL, include="size"),
    "`split_scores`": lambda db: db.split_scores(LABEL, splits=10, include="size"),
    "`signed_chi_square`": lambda db: db.signed_chi_square(LABEL, [FEATURE]),
    "`check_pseudosamples`": lambda db: db.check_pseudosamples(LABEL, "link", samples=2),
    "`attribute_permutation`": lambda db: db.attribute_permutation(LABEL, FEATURE, permutations=19),
    "`compare_rankings`": lambda db: db.compare_rankings(LABEL, subsets=1, include="item.size"),
    "`kernel`": lambda db: db.kernel("item", "(AND kind (link:in kind))", db.labels(LABEL).index[:500]),
}
IN_SQL: dict[str, Work] = {
    "`relsql info`": f"info {DB}",
    "`relsql sql`, `autocorrelation` view": (
        f"sql {DB} \"FROM autocorrelation {VIEW} AND attribute = 'size'\""
    ),
    "`relsql extract -o`": f"extract {DB} item '(AND kind (link:in key))' -o x.svm",
    "`relsql export`": f"export {DB} exported",
    "`attributes` view": lambda db: db.sql("SELECT count(value) FROM attributes WHERE attribute = 'kind'"),
    "`degree_yx` view": lambda db: db.sql(f"FROM degree_yx {VIEW}"),
    "`object_linkage` view": lambda db: db.sql(f"FROM object_linkage {VIEW}"),
    "`autocorrelation_pairs` view, one object's": lambda db: db.sql(
        f"FROM autocorrelation_pairs {VIEW} AND attribute = 'label' AND x_key = ?", [_a_key(db)]
    ),
    "`labels`": lambda db: db.labels(LABEL),
    "`linkage`": lambda db: db.linkage("item", "link"),
    "`autocorrelation`, of a tenth": lambda db: db.autocorrelation(LABEL, "link", where="size > 119"),
    "`correlation`": lambda db: db.correlation(LABEL, "link", f"{by_hand.Subject(db).source}.kind"),
    "`extension`": lambda db: db.extension("item", "(link:in kind(a))"),
}
# These change the file, so they come last.
WRITES: dict[str, Work] = {
    "`derive`": lambda db: db.derive("item", big="size > 100"),
    "`add_attributes`": lambda db: db.add_attributes(
        "item", db.sql("SELECT __key AS id, size AS copy FROM objects_item"), key="id"
    ),
    "`add_objects`, appending": lambda db: db.add_objects(
        "item", db.sql("SELECT 'new' AS id, 1.0::DOUBLE AS size"), key="id", append=True
    ),
    "`derive_links`": lambda db: db.derive_links("again", "item", "link"),
    "`relsql drop`": f"drop {DB} again",
}
LOAD = {"`relsql load`": f"load {DB} shape.toml"}
OPERATIONS = LOAD | STATISTICS | IN_SQL | WRITES
PEER = "`features`, times as fast as featuretools"


def _a_key(db: relsql.Database) -> str:
    return db.sql("SELECT __key FROM objects_item ORDER BY __id LIMIT 1").iloc[0, 0]


def operate(name: str, folder: Path) -> Step | None:
    work = OPERATIONS[name]
    with chdir(folder), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        if callable(work):
            with relsql.connect(DB, read_only=name not in WRITES) as db:
                return Step(timed(lambda: work(db), 1).seconds)
        try:
            cli.main(shlex.split(work))
        except SystemExit as status:
            if status.code:
                raise StepFailed(errors.getvalue().strip().splitlines()[-1]) from None


def _steps(shape: str, n: int, folder: Path) -> Iterator[tuple[str, Step | StepFailed]]:
    shapes.write(shape, n // FEWER.get(shape, 1), folder)
    names = [*LOAD, *(STATISTICS if n in SIZES[:2] else ()), *(IN_SQL if n in SIZES[1:] else ())]
    jobs = {name: (operate, name, folder) for name in names}
    if n in SIZES[1:]:
        jobs |= {f"{name} / SQL": (by_hand.race, name, folder / DB) for name in by_hand.RIVALS}
        jobs |= {PEER: (by_hand.race_featuretools, folder / DB)} if n == SIZES[-1] else {}
        jobs |= {name: (operate, name, folder) for name in WRITES}
    for name, job in jobs.items():
        try:
            step = alone(*job, timeout=TIMEOUT, warm=True)
            rival = f" against {step.result.seconds:.3f} s" if step.result else ""
            print(f"{shape}, {n:,}: {name}: {step.seconds:.3f} s{rival}, {step.peak:.2f} GB", file=sys.stderr)
            yield name, step
        except StepFailed as error:
            print(f"{shape}, {n:,}: {name}: {error}", file=sys.stderr)
            yield name, error


def _judged(name: str, steps: list[Step | StepFailed]) -> Iterator[Figure]:
    """One operation's figures on one shape, from its steps in order of size."""
    if errors := [step for step in steps if isinstance(step, StepFailed)]:
        yield failed(f"{name.removesuffix(' / SQL')}, growth", errors[0])
    elif name == PEER:
        yield faster(name, steps[0], steps[0].result, at_least=2)
    else:
        yield slower(f"{name.removesuffix(' / SQL')}, growth", steps[-1], steps[-2], at_most=15)
        if raced := [step for step in steps if step.result]:
            yield slower(name.replace("SQL", "hand-written SQL"), raced[-1], raced[-1].result, at_most=1.5)


def _badness(figure: Figure) -> float:
    if figure.value is None:
        return float("inf")
    return figure.at_least / figure.value if figure.at_least else figure.value / figure.at_most


def _worst(by_shape: dict[str, Figure]) -> Figure:
    """The worst shape's figure. Its note names that shape, and any other that misses."""
    first, *rest = sorted(by_shape, key=lambda shape: -_badness(by_shape[shape]))
    also = "; ".join(f"{shape} {by_shape[shape].value or 0:.1f}x" for shape in rest if by_shape[shape].missed)
    notes = [f"worst on {first}", by_shape[first].note, also and f"also missed on {also}"]
    return replace(by_shape[first], note="; ".join(filter(None, notes)).replace(" 0.0x", ", failed"))


def figures() -> Iterator[Figure]:
    found: dict[str, dict[str, Figure]] = defaultdict(dict)
    for shape in os.environ.get("RELSQL_BENCH_SHAPES", ";".join(shapes.SHAPES)).split(";"):
        steps: dict[str, list[Step | StepFailed]] = defaultdict(list)
        for n in SIZES:
            with TemporaryDirectory() as folder:
                for name, step in _steps(shape, n, Path(folder)):
                    steps[name].append(step)
        for figure in (each for name in steps for each in _judged(name, steps[name])):
            found[figure.what][shape] = figure
        done = [
            (name, step) for name in steps for step in steps[name] if isinstance(step, Step) and name != PEER
        ]
        name, step = max(done, key=lambda each: each[1].peak)
        yield memory(f"Most memory on {shape}", step, at_most=8, note=name.removesuffix(" / SQL"))
    for what in sorted(found, key=lambda what: what.endswith("growth")):
        yield _worst(found[what])
