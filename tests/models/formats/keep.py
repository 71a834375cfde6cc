"""Keep a model file of the current format, for later releases to read. Run it once for each new format:

python -m tests.models.formats.keep
"""

from pathlib import Path

import relsql
from relsql.models.file import VERSION
from tests.models.worlds import ACTIVE, CHURN, shop

FOLDER = Path(__file__).resolve().parent
FEATURES = ["age", "plan", "count(bought)", "mean(bought[last 30 days]@amount)", "time_since_last(bought)"]

if __name__ == "__main__":
    with relsql.connect() as db:
        model = shop(db).fit(db.task(CHURN, where=ACTIVE), features=FEATURES)
        assert model.learner == "boosting and linear"
        model.save(FOLDER / f"{VERSION}.model")
        model.predict(db)["prediction"].head(20).to_csv(FOLDER / f"{VERSION}.csv")
