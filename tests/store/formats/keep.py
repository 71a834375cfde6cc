"""Keep a database of the current format, for later releases to upgrade. Run it once for each new format:

python -m tests.store.formats.keep
"""

import gzip
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import relsql
from relsql.store.migrate import formats
from tests.load.helpers import SHOP, write

FOLDER = Path(__file__).resolve().parent


def fill(db, folder):
    """Put something in every fixed table. Files are named from within `folder`, so no path is stored."""
    with chdir(folder):
        db.load(write(Path(), SHOP))
    db.derive_links("bought", "customer", "placed_by|order|contains")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        with relsql.connect(Path(scratch, "shop.duckdb")) as database:
            fill(database, scratch)
        packed = gzip.compress(Path(scratch, "shop.duckdb").read_bytes(), mtime=0)
    (FOLDER / f"{formats()[-1]}.duckdb.gz").write_bytes(packed)
