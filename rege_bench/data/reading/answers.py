"""The labels and the split: which columns hold them, and what their cells mean."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from rege_bench.data.base import UNLABELLED, Data
from rege_bench.data.reading.cells import MISSING, as_ids, is_number, numbers_in
from rege_bench.data.reading.network import ByNode
from rege_bench.data.reading.node_table import NodeTable
from rege_bench.data.reading.options import Reading, listed
from rege_bench.data.reading.table import head_of, node_key, rows_where, text_of
from rege_bench.errors import require
from rege_bench.graph import Split

LABEL_NAMES = ("label", "labels", "class", "y", "target", "classlabel", "nodelabel", "groundtruth")
# In a table that holds the features too, a column of such a name may as well be a feature.
GROUP_NAMES = ("category", "group", "community", "modularityclass")
SPLIT_NAMES = ("split", "part", "set", "subset", "role")
PARTS = {
    "train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1,
    "test": 2, "testing": 2,
}  # fmt: skip


def _filled(rows: NodeTable) -> list[int]:
    return [k for k in rows.value_columns if rows.table.columns[k].null_count < len(rows.table)]


def _names_each_node(column: pa.Array) -> bool:
    """Gephi's Label, for one, is a name to show and no class."""
    filled = text_of(column).drop_null()
    return len(filled) > 2 and len(filled.unique()) >= 0.8 * len(filled)


def named_as_label(rows: NodeTable) -> list[int]:
    names = rows.table.plain_names
    return [
        k
        for k in _filled(rows)
        if names[k] in LABEL_NAMES
        and not (names[k] == "y" and "x" in names)
        and not _names_each_node(rows.table.columns[k])
    ]


def label_columns(
    rows: NodeTable, reading: Reading, *, has_features: bool, nodes: int
) -> list[int]:
    """The column of the labels, or the several of one-hot labels."""
    table = rows.table
    if reading.label_column is not None:
        return [table.find(reading.label_column, "label_column")]
    filled = sorted({*_filled(rows)} - {*split_columns(rows)}) or _filled(rows)
    require(filled, f"{table.name} has no column of labels, or it is empty.")
    if len(filled) == 1:
        count = len(text_of(table.columns[filled[0]]).drop_null().unique())
        if count < max(5, 0.8 * nodes):
            return filled
    named = named_as_label(rows)
    classes = [k for k in filled if not _names_each_node(table.columns[k])]
    grouped = [k for k in classes if table.plain_names[k] in GROUP_NAMES]
    words = [k for k in classes if not all(map(is_number, head_of(table.columns[k])))]
    if len(named) == 1:
        return named
    if not named and not has_features:
        if len(grouped) == 1:
            return grouped
        if len(filled) > 1 and _is_one_hot(rows, filled):
            return filled
    if not table.names and words == filled[-1:]:  # The layout of cora.content.
        return words
    likeliest = (named or grouped or classes[-1:] or filled)[0]
    raise table.unclear(
        "it is not plain which column holds the classes."
        if classes
        else "no column looks like classes, since each differs from node to node.",
        f"Name it, as in dataset.label_column={table.typed(likeliest)}.",
    )


def _is_one_hot(rows: NodeTable, columns: list[int]) -> bool:
    cells = {cell.lower() for k in columns for cell in head_of(rows.table.columns[k])}
    is_binary = cells <= {"0", "1", "0.0", "1.0", "true", "false"}
    return is_binary and bool(_flags(rows, columns).sum(axis=1).max() == 1)


def _flags(rows: NodeTable, columns: list[int]) -> np.ndarray:
    return np.stack([numbers_in(rows.table, k, Reading()).numbers > 0 for k in columns], axis=1)


def labels_in(rows: NodeTable, columns: list[int]) -> ByNode:
    """Labels from a file are text, and those from Python keep their types."""
    table, column = rows.table, rows.table.columns[columns[0]]
    if len(columns) > 1:
        flags = _flags(rows, columns)
        titles = [table.names[k] if table.names else str(place) for place, k in enumerate(columns)]
        values = [None if k is None else titles[k] for k in label_list(table.name, flags)]
    elif column.type == pa.string() or not table.in_memory:
        text = text_of(column)
        known = pc.if_else(pc.match_substring_regex(text, MISSING), None, text)
        numbered = known.null_count < len(known) and all(
            map(is_number, known.drop_null().unique().to_pylist())
        )
        values = (as_ids(known) if numbered else text).to_pylist()
    else:
        values = column.to_pylist()
    return ByNode(table.name, values, rows.ids)


def label_list(name: str, labels: Any) -> list[Any]:
    """One label a node, from a list, a row, a column or a one-hot matrix."""
    if isinstance(labels, list) and not any(
        isinstance(label, list | np.ndarray) and np.ndim(label) for label in labels
    ):
        return [label.item() if hasattr(label, "item") else label for label in labels]
    require(
        not isinstance(labels, list) or len({np.shape(label) for label in labels}) == 1,
        f"{name}: a node has a list of labels, and each node can have only one class.",
    )
    labels = labels.toarray() if sp.issparse(labels) else np.asarray(labels)
    if labels.ndim == 1 or (labels.ndim == 2 and 1 in labels.shape):
        return list(labels.ravel().tolist())
    require(
        labels.ndim == 2 and np.isin(labels, (0, 1)).all() and labels.sum(axis=1).max() == 1,
        f"{name}: labels of the shape {labels.shape} are not one-hot, and each node can have only"
        " one class.",
    )
    return [int(row.argmax()) if row.any() else None for row in labels]


def with_labels(data: Data, labels: list[Any], reading: Reading) -> Data:
    """None, NaN, a negative number and the text -1 mean no label, unless `no_label` says others."""
    codes, found = pd.factorize(pd.Series(labels, dtype=object))
    names, notes = _class_names(list(found), reading)
    notes += ["No node has a label."] * (not names)
    names = sorted(names, key=lambda name: (len(str(name)), str(name)))
    number = {name: k for k, name in enumerate(names)}
    classes = np.array([*(number.get(name, UNLABELLED) for name in found), UNLABELLED])[codes]
    notes += look_alikes(pa.array(list(map(str, names)), pa.string()), "classes")
    return replace(data, classes=classes, class_names=tuple(names), notes=(*data.notes, *notes))


def _class_names(found: list[Any], reading: Reading) -> tuple[list[Any], list[str]]:
    """The labels that are classes, and notes on those that might be read the other way."""
    if reading.no_label is not None:
        blanks = {node_key(value) for value in listed(reading.no_label)}
        return [name for name in found if node_key(name) not in blanks], []
    if set(found) == {"-1", "1"}:
        return found, ["The labels -1 and 1 are two classes; dataset.no_label=-1 says otherwise."]
    notes = ["The label -1 means no label; dataset.no_label=[] makes it a class."] * ("-1" in found)
    notes += [
        f"The label {name!r} counts as a class; dataset.no_label names those that mean no label."
        for name in found
        if re.match(f"{MISSING}|^unknown$|^unlabell?ed$", str(name))
    ]
    negative = {name for name in found if isinstance(name, int | float) and name < 0}
    return [name for name in found if name != "-1" and name not in negative], notes


def look_alikes(names: pa.Array, what: str) -> list[str]:
    """A note on the first two names that differ only in case, letter width, a full stop or .0."""
    folded = pc.utf8_lower(names)
    if pc.string_is_ascii(folded).false_count:
        folded = pc.utf8_normalize(folded, "NFKC")
    if pc.match_substring(folded, ".").true_count:
        folded = pc.replace_substring_regex(folded, r"\.0*$", "")
    if folded.equals(names):
        return []
    codes = np.asarray(folded.dictionary_encode().indices)
    for second in np.flatnonzero(codes != np.arange(len(codes)))[:1]:
        one, other = names[codes[second]].as_py(), names[second].as_py()
        return [f"{one!r} and {other!r} look alike, and count as different {what}."]
    return []


def _masks(rows: NodeTable) -> dict[int, int]:
    """Columns such as train_mask or is_test, with their parts."""
    stems = {
        k: re.fullmatch("(?:is(.*))|(?:(.*)mask)", rows.table.plain_names[k])
        for k in rows.value_columns
    }
    parts = {k: PARTS.get(found[1] or found[2]) for k, found in stems.items() if found}
    # On its own, is_valid is more likely a feature.
    return {k: part for k, part in parts.items() if part is not None and 0 in parts.values()}


def split_columns(rows: NodeTable) -> list[int]:
    """The columns that, by their names or their cells, say which part a node is in."""
    table = rows.table

    def lists_parts(column: pa.Array) -> bool:
        if column.type != pa.string() or not re.match(r"(?i)[tvdun]", "".join(head_of(column, 1))):
            return False
        cells = set(pc.utf8_lower(column).drop_null().unique()[:9].to_pylist())
        return len(cells - PARTS.keys()) <= 1 < len({PARTS[cell] for cell in cells & PARTS.keys()})

    named = [k for k in rows.value_columns if table.plain_names[k] == "split"]
    return list(
        {*named, *_masks(rows), *(k for k in rows.value_columns if lists_parts(table.columns[k]))}
    )


def split_in(rows: NodeTable, reading: Reading) -> tuple[ByNode, list[int]]:
    """Each row's part, and the columns that say so."""
    table, masks, columns = rows.table, _masks(rows), _filled(rows)
    if reading.split_column is not None:
        columns = [table.find(reading.split_column, "split_column")]
    elif masks:
        members = map(np.flatnonzero, _flags(rows, list(masks)).T)
        parts = parts_of(dict(zip(masks.values(), members, strict=True)), len(table))
        return ByNode(table.name, parts, rows.ids), list(masks)
    elif len(columns) > 1:
        columns = split_columns(rows) or [k for k in columns if table.plain_names[k] in SPLIT_NAMES]
    if len(columns) != 1:
        raise table.unclear(
            "it is not plain which column holds the split.", "Name it with dataset.split_column."
        )
    text = text_of(table.columns[columns[0]])
    known = pc.is_in(pc.utf8_lower(text), pa.array(list(PARTS)))
    for row in rows_where(pc.invert(pc.or_(known, pc.match_substring_regex(text, MISSING))))[:1]:
        raise table.error(row, f"{text[row].as_py()!r} is none of train, validation and test.")
    parts = [PARTS.get(str(name).lower()) for name in text.to_pylist()]
    return ByNode(table.name, parts, rows.ids), columns


def parts_of(members: dict[int, np.ndarray], count: int) -> list[int | None]:
    parts = np.full(count, None)
    for part, nodes in members.items():
        require(all(other is None for other in parts[nodes]), "The parts of the split overlap.")
        parts[nodes] = part
    return list(parts.tolist())


def with_split(data: Data, parts: list[int | None]) -> Data:
    part = np.array([-1 if part is None else part for part in parts])
    labelled = data.classes >= 0
    split = Split(*(np.flatnonzero((part == k) & labelled) for k in range(3)))
    require(len(split.train), "The split has no labelled training node.")
    dropped = int(((part >= 0) & ~labelled).sum())
    notes = [f"Left {dropped:,} nodes out of the split, since they have no label."] * bool(dropped)
    return replace(data, split=split, notes=(*data.notes, *notes))
