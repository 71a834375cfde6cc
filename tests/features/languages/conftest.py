import pandas as pd
import pytest

import relsql


@pytest.fixture(scope="module")
def text_db():
    """Two sentences, `the dog barks` and `a dog`, and an empty third."""
    tokens = pd.DataFrame(
        {
            "id": ["t1", "t2", "t3", "t4", "t5"],
            "word": ["the", "dog", "barks", "a", "dog"],
            "tag": ["D", "N", "V", "D", "N"],
            "loudness": [10.0, 60.0, 90.5, 10.0, None],
            "votes": [1, 2, 3, 4, 4],
            "sentence": ["s1", "s1", "s1", "s2", "s2"],
        }
    )
    with relsql.connect() as db:
        derive = {"noun": "tag = 'N'", "loud": "loudness > 50"}
        db.add_objects(
            "token", tokens.drop(columns="sentence"), key="id", derive=derive, outcomes=["loudness"]
        )
        db.add_objects(
            "sentence", pd.DataFrame({"id": ["s1", "s2", "s3"], "mood": ["up", "down", "up"]}), key="id"
        )
        db.add_links(
            "in", tokens[["id", "sentence"]], source={"token": "id"}, target={"sentence": "sentence"}
        )
        steps = pd.DataFrame({"a": ["t1", "t2", "t4"], "b": ["t2", "t3", "t5"], "p": [0.5, 0.5, 2]})
        db.add_links("next", steps, source={"token": "a"}, target={"token": "b"})
        yield db
