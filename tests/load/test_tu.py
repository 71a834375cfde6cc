import pytest

from relsql import DataError

SET = {
    "A": "1, 2\n2, 1\n",
    "graph_indicator": "1\n1\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "0\n5\n0\n\n",
    "node_attributes": "0.5, 1e3\n-1,2\n 3, .25",
    "edge_labels": "7\r\n8\r\n",
}


def written(folder, **changes):
    for part, text in (SET | changes).items():
        if text is not None:
            (folder / f"My_set_{part}.txt").write_text(text)
    return folder


def test_a_set_by_its_folder_or_one_file(db, tmp_path):
    db.load(written(tmp_path))
    db.load(tmp_path / "My_set_A.txt", replace=True)
    result = db.extract(
        "node", ["(edge (AND @label label))", "attribute_2"], within="in_graph", label="graph.label"
    )
    assert list(result.labels) == [1, -1]
    assert result.frame.groupby("key")["feature"].agg(set).to_dict() == {
        "1": {
            "(edge (AND @label(7) label(5)))",
            "(edge (AND @label(8) label(0)))",
            "attribute_2(1000)",
            "attribute_2(2)",
        },
        "2": {"attribute_2(0.25)"},
    }
    assert db.catalog.object_type("node").attribute("label").kind == "categorical"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "0, 1\n1, 0\n"}, "line 1: nodes count from 1 to 3"),
        ({"A": "1, 2\n2, 3\n"}, "line 2: this edge joins two graphs"),
        ({"A": "from,to\n1, 2\n"}, "line 1: expected whole numbers"),
        ({"graph_indicator": "1\n1\n9\n"}, "line 3: graphs count from 1 to 2"),
        ({"node_labels": "0\n"}, "has 1 lines, but there are 3 nodes"),
        ({"graph_indicator": None}, "needs My_set_graph_indicator.txt"),
    ],
)
def test_a_broken_set_is_refused(db, tmp_path, changes, message):
    with pytest.raises(DataError, match=message):
        db.load(written(tmp_path, **changes))


def test_mutag(db, data):
    loaded = db.load(data / "mutagenesis" / "tu")
    assert (loaded.n_objects, loaded.n_links) == (188 + 3371, 7442 + 3371)
