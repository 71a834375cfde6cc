"""CoNLL column files and CoNLL-U: `token` and `sentence`, with the links `next`, `in_sentence` and `head`."""

import logging
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relsql.arguments import Names, listed
from relsql.errors import DataError, UsageError
from relsql.load.mapping import Document
from relsql.load.text.lines import Lines, expanded, files_in, refuse_options

logger = logging.getLogger("relsql")

ENDINGS = (".conllu", ".conll", ".conllx", ".iob", ".iob2", ".bio")

# The columns of the shared tasks of 2002, 2000 and 2003.
_COLUMNS = {2: ("word", "tag"), 3: ("word", "pos", "chunk"), 4: ("word", "pos", "chunk", "ner")}
_UNIVERSAL = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_UNIVERSAL_LINE = r"^\d+(\t[^\t]*){9}$"
_OWN = ("__key", "__sentence", "__next", "__head", "split", "position")
_SPLIT = re.compile(r"(?<![a-z])(train|dev|valid|test[ab]?)(?![a-z])")


def _fits(lines: Sequence[str]) -> bool:
    """Whether a file's first lines have the same few fields, in blocks that end in a blank line."""
    widths = [len(line.split("\t" if "\t" in line else None)) for line in lines if line and line[0] != "#"]
    usual = max(set(widths), key=widths.count, default=0)
    in_blocks = any(line and not following for line, following in pairwise(lines))
    return in_blocks and usual > 1 and widths.count(usual) >= max(2, 0.75 * len(widths))


def files(path: Path, encoding: str | None) -> list[Path]:
    return files_in(path, encoding, ENDINGS, _fits)


def read(
    paths: Sequence[Path], encoding: str | None = None, columns: Names = None, **options: object
) -> Document:
    """Several files are told apart by the attribute `split`, which comes from their names."""
    refuse_options(options, "CoNLL")
    paths, columns = expanded(paths, encoding, files, "CoNLL"), listed(columns) or None
    parts = [_file(Lines.read(path, encoding), split, columns) for split, path in _splits(paths).items()]
    for path, (tokens, _) in zip(paths, parts, strict=True):
        if tokens.column_names != parts[0][0].column_names:
            raise DataError(f"{paths[0].name} and {path.name} have different columns. Load them apart.")
    tokens, sentences = (
        pa.concat_tables(each, promote_options="default") for each in zip(*parts, strict=True)
    )
    ends = {
        "in_sentence": ("__sentence", "sentence"),
        "next": ("__next", "token"),
        "head": ("__head", "token"),
    }
    links = {
        name: {
            "data": pa.table({"from": tokens["__key"], "to": tokens[column]}),
            "source": {"token": "from"},
            "target": {target: "to"},
        }
        for name, (column, target) in ends.items()
        if column in tokens.column_names
    }
    token = {"data": _keyed(tokens.drop_columns([ends[name][0] for name in links])), "key": "key"}
    if "head" in links:
        # These repeat the tree and the text, so no wildcard should read them.
        token["kinds"] = {"deps": "text", "misc": "text"}
    return {
        "objects": {"token": token, "sentence": {"data": _keyed(sentences), "key": "key"}},
        "links": links,
    }


def _keyed(table: pa.Table) -> pa.Table:
    return table.rename_columns({"__key": "key"})


def _splits(paths: Sequence[Path]) -> dict[str, Path]:
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    words = [_SPLIT.findall(path.name.lower()) for path in paths]
    short = [found[-1] if found else stem for found, stem in zip(words, stems, strict=True)]
    for names in (short, stems):
        if len(set(names)) == len(paths):
            return dict(zip(names, paths, strict=True))
    raise UsageError("Files in one load are told apart by their names, and two of these have the same.")


def _file(lines: Lines, split: str, names: Sequence[str] | None) -> tuple[pa.Table, pa.Table]:
    """The tokens and the sentences of one file."""
    blank, universal = lines.matching("^$"), names is None and lines.matching(_UNIVERSAL_LINE).any()
    # In column files `#` is a token like any other.
    skipped = lines.matching(r"^(#|\d+[-.]\d+\t)" if universal else r"^(-DOCSTART-|# \w+ = )")
    is_token = ~blank & ~skipped
    if not is_token.any():
        raise DataError(f"{lines.name} holds no tokens.")
    blocks, words = np.cumsum(blank), lines.where(is_token)
    used, starts, sentence = np.unique(blocks[is_token], return_index=True, return_inverse=True)
    position = np.arange(len(words)) - starts[sentence] + 1
    sentence_keys = _key(split, np.arange(1, len(used) + 1))
    owners, lengths = sentence_keys.take(sentence), np.bincount(sentence)[sentence]
    tokens = {"__key": _key(owners, position), "__sentence": owners}
    tokens["__next"] = _key(owners, pa.array(position + 1, mask=position == lengths))
    tokens |= _universal(words, owners, position, lengths) if universal else _plain(words, names)
    tokens |= {"position": position, "split": pa.repeat(split, len(words))}
    sentences = {"__key": sentence_keys, "split": pa.repeat(split, len(used))}
    sentences |= _comments(lines, split, blocks, used)
    if universal and (extra := lines.matching(r"^\d+[-.]\d+\t").sum()):
        logger.info(
            f"{lines.name}: {extra:,} multiword ranges and empty nodes are no words, and are left out."
        )
    return pa.table(tokens), pa.table(sentences)


def _plain(words: Lines, names: Sequence[str] | None) -> dict[str, pa.Array]:
    # Where tabs separate the columns, a word may hold a space.
    separator = r" *\t[ \t]*" if words.matching("\t").all() else r"[ \t]+"
    columns = words.columns(separator, len(names) if names else None)
    names = (
        names or _COLUMNS.get(len(columns)) or ["word", *(f"column_{i + 1}" for i in range(1, len(columns)))]
    )
    if len({name.lower() for name in [*names, *_OWN, "key"]}) < len(names) + len(_OWN) + 1:
        raise UsageError(
            "The names of `columns` must differ from each other and from key, split and position."
        )
    logger.info(f"{words.name}: CoNLL, with the columns {', '.join(names)}. `columns` can name them.")
    return dict(zip(names, columns, strict=True))


def _universal(
    words: Lines, owners: pa.Array, position: np.ndarray, lengths: np.ndarray
) -> dict[str, pa.Array]:
    fields = dict(zip(_UNIVERSAL, words.columns("\t", len(_UNIVERSAL)), strict=True))
    misplaced = pc.not_equal(fields.pop("id"), pa.array(position).cast(pa.large_string()))
    words.refuse(misplaced.to_numpy(zero_copy_only=False), "words count from 1 after each blank line, unlike")
    words.refuse(~words.matching(r"^([^\t]*\t){6}(\d{1,9}|_)\t"), "HEAD must be a word's number, 0 or _")
    for name, values in fields.items():
        # An underscore is no value, unless it is the word itself.
        missing = pc.equal(values, "_")
        missing = (
            pc.and_(missing, pc.not_equal(fields["form"], "_")) if name in ("form", "lemma") else missing
        )
        fields[name] = pc.if_else(missing, pa.scalar(None, values.type), values)
    head = fields.pop("head").cast(pa.int64()).fill_null(0).to_numpy()
    words.refuse(head > lengths, "HEAD is past the end of the sentence")
    fields["feats"] = pc.split_pattern(fields["feats"], "|")
    return fields | {"__head": _key(owners, pa.array(head, mask=head == 0))}


def _comments(lines: Lines, split: str, blocks: np.ndarray, used: np.ndarray) -> dict[str, pa.Array]:
    """Each sentence's `sent_id` and `text`, and its `document`, where the file gives them."""
    found = {}
    for name in ("sent_id", "text"):
        prefix = rf"^#\pZ*{name}\pZ*=\pZ*"
        if (given := lines.matching(prefix)).any():
            values = pc.replace_substring_regex(lines.text.filter(given), prefix, "")
            found[name] = values.take(pc.index_in(used, pa.array(blocks[given])))
    if (starts := lines.matching(r"^(-DOCSTART-|# *newdoc\b)")).any():
        found["document"] = _key(split, np.searchsorted(blocks[starts], used, side="right"))
    return found


def _key(start: "str | pa.Array", numbers: "np.ndarray | pa.Array") -> pa.Array:
    text = pa.large_string()
    start = pa.scalar(start, text) if isinstance(start, str) else start
    return pc.binary_join_element_wise(start, pa.array(numbers).cast(text), pa.scalar(":", text))
