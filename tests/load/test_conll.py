import gzip

import pytest

from relsql import DataError, UsageError

COLUMNS = "The DT B-NP\n# # I-NP\n\nGo VB B-VP\n\n"
UNIVERSAL = """# newdoc id = d
# sent_id = one
# text = I can't
1\tI\tI\tPRON\tPRP\tCase=Nom|Person=1\t2\tnsubj\t_\t_
2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\t_
2\tca\tcan\tAUX\tMD\t_\t0\troot\t_\t_
3\tn't\tnot\tPART\tRB\t_\t2\tadvmod\t_\t_
3.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t_\t_

1\t_\t_\tSYM\tNFP\t_\t0\troot\t_\t_
"""


def written(folder, name, text):
    (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder / name


def names(db, description, type="token"):
    return db.extract(type, description).names


@pytest.mark.parametrize(
    "text",
    [
        COLUMNS,
        "\ufeff" + COLUMNS.replace("\n", "\r\n"),
        COLUMNS.replace(" ", "\t").rstrip(),
        "\n-DOCSTART- -X- O\n\n" + COLUMNS.replace(" ", "  ").replace("\n\n", " \n \n\n"),
    ],
)
def test_column_files(db, tmp_path, text):
    db.load(written(tmp_path, "train.txt", text))
    assert db.sql_rows("SELECT __key, word, pos, chunk, position FROM objects_token ORDER BY __id")[1] == [
        ("train:1:1", "The", "DT", "B-NP", 1),
        ("train:1:2", "#", "#", "I-NP", 2),
        ("train:2:1", "Go", "VB", "B-VP", 1),
    ]
    assert names(db, "(AND word (next word))") == ["(AND (next word(#)) word(The))"]
    assert db.extension("sentence", "(in_sentence word(Go))") == ["train:2"]


def test_several_files_are_told_apart(db, tmp_path):
    written(tmp_path, "eng.train.txt.gz", COLUMNS)
    written(tmp_path, "extra.txt", COLUMNS)
    written(tmp_path, "README.txt", "Some words about\n\nthese files, which are of text.\n")
    db.load(tmp_path, columns=["w", "p", "ner"])
    assert names(db, "split", "sentence") == ["split(extra)", "split(train)"]
    assert db.extension("token", "(AND split(train) ner(B-VP))") == ["train:2:1"]


def test_conll_u(db, tmp_path):
    db.load(written(tmp_path, "en-dev.conllu", UNIVERSAL))
    assert names(db, "form") == ["form(I)", "form(_)", "form(ca)", "form('n''t')"]
    assert names(db, "(AND feats deprel (head lemma))") == [
        f"(AND (head lemma(can)) deprel(nsubj) feats({feature}))" for feature in ("Case=Nom", "Person=1")
    ]
    assert db.sql_rows("SELECT sent_id, text, document FROM objects_sentence ORDER BY __id")[1] == [
        ("one", "I can't", "dev:1"),
        (None, None, "dev:1"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COLUMNS + "New York NNP B-NP\n", "line 6: expected 3 columns: 'New York"),
        (UNIVERSAL.replace("\t2\tnsubj", "\t7\tnsubj"), "line 4: HEAD is past the end"),
        (UNIVERSAL.replace("\t2\tnsubj", "\tx\tnsubj"), "line 4: HEAD must be"),
        (UNIVERSAL.replace("\n\n", "\n"), "line 9: words count from 1"),
        ("\n\n", "holds no tokens"),
    ],
)
def test_a_bad_file_is_refused_by_line(db, tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        db.load(written(tmp_path, "x.conll", text))


def test_wrong_calls(db, tmp_path):
    files = [written(tmp_path, "a.conll", COLUMNS), written(tmp_path, "b.conll", UNIVERSAL)]
    with pytest.raises(DataError, match="different columns"):
        db.load(files)
    with pytest.raises(UsageError, match="does not apply"):
        db.load(files[0], decimal=",")
    with pytest.raises(UsageError, match="must differ"):
        db.load(files[0], columns=["word", "split", "tag"])


def test_real_corpora(db, data):
    db.load(data / "conll2000" / "test.txt")
    assert [len(db.extension(type, "*")) for type in ("token", "sentence")] == [47_377, 2_012]
    db.drop("token", "sentence", cascade=True)
    db.load(data / "ud_ewt" / "en_ewt-ud-dev.conllu")
    assert [len(db.extension("token", each)) for each in ("form", "(head *)")] == [25_147, 25_147 - 2_001]


def test_a_txt_file_is_recognised_in_the_encoding_that_is_named(db, tmp_path):
    (tmp_path / "train.txt").write_text(COLUMNS, encoding="utf-16")
    with pytest.raises(DataError, match="`encoding` option"):
        db.load(tmp_path)
    assert db.load(tmp_path, encoding="utf-16").n_objects == 5


def test_a_folder_with_any_kind_of_table_is_not_read_as_conll(db, tmp_path):
    written(tmp_path, "notes.txt", COLUMNS)
    written(tmp_path, "t.tab", "id\tv\n1\t2\n")
    assert [count.type for count in db.load(tmp_path).counts] == ["t"]
