"""Adding or changing anything after the latest cutoff changes no name and no value."""

import pandas as pd
import pytest

from tests.tasks.shops import Shop, day

NOW = 60


def answers(db):
    cutoffs = pd.DataFrame({"key": [f"c{i % 40}" for i in range(60)], "at": day(pd.Series(range(1, 61)))})
    earlier = f"t <= DATE '{day(NOW).date()}'"
    forecast = db.task("customer.count(placed[next 20 days]) = 0", at=day(pd.Series([10, 25, 40])))
    yield db.features("customer", depth=2, cutoff=day(NOW), aggregates=["count", "max", "share", "mode"])
    yield db.features("customer", cutoff=cutoffs, window="20 days")
    yield db.features(forecast, ["mean(placed.sum(part_of.quantity))", "count(bought)"])
    yield db.labels(forecast).to_frame()
    yield db.rank(db.task("customer.good", cutoff=day(NOW)), include=["total", "seconds", "(count)"])
    if db.catalog.object_types["order"].time:
        yield db.rank("order.total", where=earlier, include=["age", "quantity", "size"])
        generators = ["(placed (visited key))", "(part_of size)", "(placed (placed kind))"]
        found = db.extract("order", generators, label="order.total > 20", where=earlier)
        yield pd.DataFrame(found.matrix.toarray(), list(found.keys), list(found.names)).sort_index()


@pytest.mark.parametrize(("seed", "declared"), [(0, True), (1, False)])
def test_another_future_changes_no_feature_label_extraction_or_ranking(seed, declared):
    shop = Shop.random(seed)
    with (
        shop.database(declared=declared) as db,
        shop.with_another_future(NOW, seed + 100).database(declared=declared) as other,
    ):
        for found, again in zip(answers(db), answers(other), strict=True):
            assert found.size
            pd.testing.assert_frame_equal(found, again, atol=1e-7)
        everything = [each.features("customer", "count(bought)") for each in (db, other)]
        assert not everything[0].equals(everything[1])


def test_a_row_sees_the_same_whichever_rows_are_asked_for_with_it():
    cutoffs = pd.DataFrame({"key": ["c1", "c2", "c1"], "at": day(pd.Series([20, 50, 90]))})
    with Shop.random(2).database(declared=False) as db:
        together = db.features("customer", cutoff=cutoffs, aggregates=["count", "sum", "mean"])
        alone = db.features("customer", list(together.columns), cutoff=cutoffs[:1])
    pd.testing.assert_frame_equal(alone.astype(float), together[:1].astype(float))
