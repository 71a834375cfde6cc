"""Chunk CoNLL-2000 with window features, a linear learner and a Viterbi decoder.

python examples/chunking.py FOLDER [--held-out] [--learner svm|winnow]

FOLDER has train.txt (or train.txt.gz) and test.txt. With --held-out, the last tenth of the training sentences
is scored, and the test set is not touched.

RGFs over words, part-of-speech tags, suffixes and word shapes give 390,714 features on 211,727 training
tokens. The learner scores each token's tag, with a chunk's last token marked, and the decoder picks the best
well-formed tags for each sentence.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from seqeval.metrics import f1_score, precision_score, recall_score
from sklearn.svm import LinearSVC

import relsql
from relsql.learn import Winnow
from relsql.rgf import anything, colloc, expression, function, link, sensor

LEARNERS = {
    "svm": LinearSVC(C=0.05, tol=0.01, random_state=0),
    "winnow": Winnow(alpha=1.03, margin=3, max_iter=12),
}


def word_shape(words):
    """McDonald's 2nd becomes AaAa'a 0a."""
    return words.replace({"[a-z]+": "a", "[A-Z]+": "A", "[0-9]+": "0"}, regex=True)


word, pos = expression("lower(word)", "lower"), sensor("pos")
shape = function(word_shape, "word", name="shape")
suffixes = [expression(f"right(lower(word), {n})", f"suffix{n}") for n in (2, 3, 4)]
FEATURES = [
    word.window("next", -2, 2),
    pos.window("next", -3, 3),
    (word & pos).window("next", -1, 1),
    colloc("next", word, word).window("next", -2, 1),
    colloc("next", pos, pos).window("next", -2, 1),
    colloc("next", pos, pos, pos).containing(positions=True),
    colloc("next", word, pos).window("next", -2, 1),
    colloc("next", pos, word).window("next", -2, 1),
    colloc("next", pos, word, pos).focus("next:in"),
    colloc("next", pos, anything, pos).focus("next:in"),
    colloc("next", word, pos, pos),
    colloc("next", pos, pos, word).window("next", -2, -2),
    shape.window("next", -1, 1),
    *suffixes,
    suffixes[1].window("next", -1, 1),
    ~link("next")(),
    ~link("next:in")(),
]


def mark_ends(tags, is_last):
    """B-, I- and O, with S- for a chunk of one token and E- for the last of a longer one."""
    ends = is_last | ~np.char.startswith(np.roll(tags, -1), "I-")
    return np.where(ends, np.char.replace(np.char.replace(tags, "B-", "S-"), "I-", "E-"), tags)


def decode(scores, classes, is_last):
    """Viterbi: in each sentence, the tags with the highest total score that form well-nested chunks.

    Sentences are decoded side by side, so the loops run over positions in a sentence.
    """
    closes = np.array([tag[0] in "ESO" for tag in classes])
    opens = np.array([tag[0] in "BSO" for tag in classes])
    kinds = np.array([tag[2:] for tag in classes])
    allowed = np.outer(closes, opens) | np.outer(~closes, ~opens) & (kinds[:, None] == kinds)
    last = np.flatnonzero(is_last)
    first = np.append(0, last[:-1] + 1)
    total, back = scores.copy(), np.zeros(scores.shape, int)
    total[np.ix_(first, ~opens)] = total[np.ix_(last, ~closes)] = -np.inf
    steps = [(first + offset)[first + offset <= last] for offset in range(1, (last - first).max() + 1)]
    for rows in steps:
        ways = np.where(allowed, total[rows - 1, :, None], -np.inf)
        back[rows] = ways.argmax(axis=1)
        total[rows] += ways.max(axis=1)
    best = total.argmax(axis=1)
    for rows in reversed(steps):
        best[rows - 1] = back[rows, best[rows]]
    return np.char.replace(np.char.replace(classes[best], "S-", "B-"), "E-", "I-")


def sentence_ends(db, result):
    return ~pd.Index(result.keys).isin(db.extension("token", "(next *)"))


def run(folder, learners, held_out=False):
    """Chunk precision, recall and F1 of each learner."""
    with relsql.connect() as db:
        db.load(sorted(Path(folder).glob("t*.txt*")))
        fitted, scored = "split = 'train'", "split = 'test'"
        if held_out:
            cut = 0.9 * len(db.extension("sentence", "split(train)"))
            fitted, scored = (
                f"{fitted} AND split_part(key, ':', 2)::INT {side} {cut}" for side in ("<=", ">")
            )
        train = db.extract("token", FEATURES, label="token.chunk", where=fitted, min_count=2)
        test = db.extract("token", FEATURES, label="token.chunk", where=scored, lexicon=train.lexicon)
        train_ends, test_ends = sentence_ends(db, train), sentence_ends(db, test)
    print(f"Training on {len(train.keys):,} tokens and {len(train.names):,} features")

    def sentences(tags):
        return [list(each) for each in np.split(tags, np.flatnonzero(test_ends)[:-1] + 1)]

    results = {}
    for name in learners:
        model = LEARNERS[name].fit(train.matrix, mark_ends(train.labels.astype(str), train_ends))
        predicted = decode(model.decision_function(test.matrix), model.classes_, test_ends)
        pair = sentences(test.labels), sentences(predicted)
        precision, recall, results[name] = (
            100 * score(*pair) for score in (precision_score, recall_score, f1_score)
        )
        print(f"{name}: precision {precision:.2f}, recall {recall:.2f}, F1 {results[name]:.2f}", flush=True)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--learner", choices=LEARNERS, action="append")
    arguments = parser.parse_args()
    run(arguments.folder, arguments.learner or LEARNERS, arguments.held_out)
