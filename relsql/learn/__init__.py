"""scikit-learn transformers, estimators and a splitter. They need the extra `relsql[learn]`."""

from relsql.extras import optional

optional("sklearn", "learn", "relsql.learn")
