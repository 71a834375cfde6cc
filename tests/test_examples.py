"""The runnable examples, on little data or with few repeats."""

import itertools
import re

import numpy as np

from examples import chunking, kinship, mutag, paths, trains


def test_iteration_reaches_the_transitive_closure():
    found, closure = paths.run(size=30)
    assert found == closure
    assert len(closure) > 100


def test_trains(data):
    rules, _ = trains.run(data / "trains")
    assert rules == ["(has_car (AND closed(true) short(true)))"]


def test_kinship(data):
    assert kinship.run(data / "kinship", ["uncle"]) == {"uncle": 1}


def test_mutag(data):
    assert mutag.run(data / "mutagenesis" / "tu", repeats=1)["SVM"] >= 85


def test_the_decoder_finds_the_best_well_formed_tags():
    classes, scores = (
        np.array(["B-X", "E-X", "I-X", "O", "S-Y"]),
        np.random.default_rng(0).normal(size=(9, 5)),
    )
    is_last, expected = np.isin(np.arange(9), [0, 4, 8]), []
    for rows in ([0], [1, 2, 3, 4], [5, 6, 7, 8]):
        every = itertools.product(range(5), repeat=len(rows))
        formed = [p for p in every if re.fullmatch("(BI*E|O|S)*", "".join(classes[i][0] for i in p))]
        expected += max(formed, key=lambda path: scores[rows, path].sum())
    assert list(chunking.decode(scores, classes, is_last)) == [
        ["B-X", "I-X", "I-X", "O", "B-Y"][i] for i in expected
    ]


def test_chunking_a_synthetic_corpus(tmp_path):
    sentence = "{} DT B-NP\ndog NN I-NP\nbarks VBZ B-VP\n. . O\n\n"
    (tmp_path / "train.txt").write_text(sentence.format("The") * 5 + sentence.format("A") * 5)
    (tmp_path / "test.txt").write_text(sentence.format("This"))
    assert chunking.run(tmp_path, ["svm", "winnow"]) == {"svm": 100, "winnow": 100}
