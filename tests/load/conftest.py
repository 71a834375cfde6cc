import pytest

from tests.load.helpers import SHOP, objects, write


@pytest.fixture
def shop(db, tmp_path):
    """Customers, their timed orders and the products in those, loaded from `tmp_path`/shop.toml."""
    db.load(write(tmp_path, SHOP))
    return db


@pytest.fixture(scope="module")
def shared_db():
    import relsql

    with relsql.connect() as database:
        yield database


@pytest.fixture
def read(shared_db, tmp_path):
    """Load one table whose key is `id`, with more options as TOML, and return its rows by key."""

    def load(content, options="", name="t.csv"):
        mapping = f'[objects.t]\nfile = "{name}"\nkey = "id"\n{options}'
        shared_db.load(write(tmp_path, {"t.toml": mapping, name: content}), replace=True)
        return objects(shared_db, "t")

    return load
