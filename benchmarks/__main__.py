"""Run the benchmarks, alone on the machine, and print one table of their figures."""

import argparse
import compileall
import os
import sys
import sysconfig
import time
from pathlib import Path
from tempfile import gettempdir

import relsql
from benchmarks import table
from benchmarks.figures import StepFailed, alone, failed

SECTIONS = {
    "measures": "Measures",
    "features": "Aggregate features",
    "windows": "Features under many cutoffs",
    "defaults": "Default features",
    "window_peers": "Features under cutoffs, against getML and featuretools",
    "ranking": "Ranking",
    "models": "Models",
    "model_coverage": "Models' intervals",
    "model_scaling": "Models on large tasks",
    "permutation": "Permutation test",
    "extraction": "Feature languages",
    "discovery": "Key discovery",
    "commands": "Commands",
    "operations": "Every operation on every shape",
    "imdb": "IMDb at full size",
    "spark": "Spark",
    "spark_task": "A task on Spark",
}


def run(name: str, path: Path) -> None:
    """Run a section in a process of its own, so that its failure costs no other figure."""
    path.unlink(missing_ok=True)
    start = time.perf_counter()
    try:
        alone(table.run_section, name, path, timeout=None)
    except StepFailed as error:
        print(error, file=sys.stderr)
        table.save(failed("The rest of the section", error), path)
    print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; or all")
    folder = Path(gettempdir(), "relsql-benchmarks")
    parser.add_argument("--folder", type=Path, default=folder, help="where figures are saved as they arrive")
    parser.add_argument("--saved", action="store_true", help="run nothing, and take the saved figures")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="renew docs/benchmarks.md and .csv")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(sorted(unknown))}")
    paths = {name: arguments.folder / f"{name}.jsonl" for name in arguments.sections or SECTIONS}
    if not arguments.saved:
        # Without bytecode every import would be compiled anew, which flatters any ratio to a start-up time.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for package in (Path(relsql.__file__).parent, sysconfig.get_path("purelib")):
            compileall.compile_dir(package, quiet=2, workers=0)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            run(name, path)
    found = {name: figures for name, path in paths.items() if (figures := table.saved(path))}
    for name, figures in found.items():
        print(f"\n{SECTIONS[name]}\n\n{table.markdown(figures)}")
    if arguments.write:
        table.write_into(arguments.write, found)


if __name__ == "__main__":
    main()
