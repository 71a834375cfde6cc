import pytest

import relsql
from tests.models.worlds import ACTIVE, CHURN, shop


@pytest.fixture(scope="session")
def store():
    with relsql.connect() as db:
        yield shop(db)


@pytest.fixture(scope="session")
def churn(store):
    return store.fit(store.task(CHURN, where=ACTIVE), depth=1, max_features=20)
