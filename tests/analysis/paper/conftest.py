import numpy as np
import pandas as pd
import pytest

LINKS = pd.DataFrame(
    {"studio": [*"aaabbccccdde"], "movie": range(12), "fee": [5, 1, 2, 8, 3, 9, 9, 4, 7, 1, 2, 6]}
)
HITS = np.array([1, 1, 1, 0, 0, 1, 0, 1, 1, 0, 0, 1, 0], bool)
SIZES = {"a": 9.0, "b": 1.0, "c": 6.0, "d": 2.0, "e": None, "unlinked": 100.0}


@pytest.fixture
def small(db):
    """Thirteen movies, one with no studio, in studios of which one has no size and one no movie."""
    db.add_objects(
        "movie",
        pd.DataFrame({"id": range(13), "hit": HITS, "runtime": np.arange(13) % 5, "x_id": 0}),
        key="id",
    )
    db.add_objects("studio", pd.DataFrame({"id": SIZES.keys(), "size": SIZES.values()}), key="id")
    db.add_links("made", LINKS, source={"studio": "studio"}, target={"movie": "movie"})
    return db
