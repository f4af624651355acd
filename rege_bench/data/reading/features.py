"""A node table as features: with an encoding that is fitted to it, or with a stored one."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from rege_bench.data.reading.answers import look_alikes
from rege_bench.data.reading.column_kinds import as_category, feature_of
from rege_bench.data.reading.encoding import Encoding, Feature, Scaling, numbers_of
from rege_bench.data.reading.giveaways import giveaways, is_copy
from rege_bench.data.reading.node_table import NodeTable
from rege_bench.data.reading.options import Reading, listed
from rege_bench.data.reading.table import Table, listing, plain_name

PLURALS = {
    "number": "numbers", "date": "dates", "vector": "lists of numbers", "category": "categories",
    "set": "sets",
}  # fmt: skip


def fit_features(
    rows: NodeTable,
    answers: dict[int, str],
    classes: np.ndarray,
    class_names: tuple[object, ...],
    reading: Reading,
) -> tuple[sp.csr_array | None, Encoding | None, list[str]]:
    """The matrix, its encoding and notes. `answers` are the label's and the split's columns.

    `classes`, one a row, serve only to find a column that gives them away.
    """
    table, notes = rows.table, []
    chosen, left_out = _sorted_out(rows, answers, reading)
    for k in giveaways(table, chosen, classes, reading):
        if is_copy(table.columns[k], classes, class_names):
            left_out[k] = "a copy of the label, which gives it away"
            del chosen[k]
        else:
            notes.append(
                f"Warning: {table.title(k)} in {table.name} gives the label away: it alone predicts"
                " it almost perfectly. If it is not known before the label is, add"
                f" dataset.ignore_columns={table.typed(k)}."
            )
    if left_out:
        titles = _grouped((left_out[k], table.title(k)) for k in sorted(left_out))
        reasons = "; ".join(f"{listing(names)} ({reason})" for reason, names in titles.items())
        notes.insert(0, f"{table.name}: left out of the features: {reasons}.")
    if not chosen:
        return None, None, [*notes, f"{table.name} has no column to use as a feature."]

    columns, features = list(chosen), list(chosen.values())
    raw = False
    if reading.raw_features or all(f.kind not in ("date", "category") for f in features):
        numbers = numbers_of(features, table, columns, reading)
        raw = reading.raw_features or (reading.raw_features is None and _are_ready(numbers))
    if not raw:
        # By name, so that the order of a table's columns changes nothing.
        columns.sort(key=table.plain_names.__getitem__)
        features = [chosen[k] for k in columns]
        numbers = numbers_of(features, table, columns, reading)
    encoding = Encoding(features, Scaling.fitted(numbers, raw=raw), named=bool(table.names))
    matrix, _ = encoding.matrix(table, columns, numbers)
    for feature in features:
        if feature.categories:
            notes += look_alikes(pa.array(feature.categories), f"values of {feature.name}")
    return matrix, encoding, [_described(table, encoding, matrix.shape[1]), *notes]


def _sorted_out(
    rows: NodeTable, answers: dict[int, str], reading: Reading
) -> tuple[dict[int, Feature], dict[int, str]]:
    """The features, and the reasons for leaving the other columns out."""
    table, chosen, left_out = rows.table, {}, dict(answers)
    for column in listed(reading.ignore_columns):
        left_out[table.find(column, "ignore_columns")] = "ignored"
    categories = {table.find(name, "category_columns") for name in listed(reading.category_columns)}
    for k in rows.value_columns:
        if k not in left_out:
            found = as_category(table, k) if k in categories else feature_of(table, k, reading)
            if isinstance(found, Feature):
                chosen[k] = found
            else:
                left_out[k] = found
    return chosen, left_out


def _are_ready(numbers: np.ndarray) -> bool:
    """Whether the numbers are complete and near 1 already, as embeddings and bags of words are."""
    low, high = numbers.min(axis=0), numbers.max(axis=0)
    if not ((low >= -10) & (high <= 10)).all():
        return False
    spreads = (high - low)[high > low]
    # In a bag of words, a rare word's weights may all be tiny.
    sparse = np.count_nonzero(numbers) < 0.1 * numbers.size
    return not len(spreads) or bool((spreads.max() if sparse else spreads.min()) >= 0.01)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _described(table: Table, encoding: Encoding, width: int) -> str:
    kinds = _grouped((PLURALS[feature.kind], feature.name) for feature in encoding.features)
    parts = [f"{kind} in {listing(names, 6)}" for kind, names in kinds.items()]
    scaling = encoding.scaling
    if len(scaling.fill):
        parts.append("numbers rescaled" if len(scaling.scaled) else "numbers used as they are")
    if len(scaling.flagged):
        parts.append(f"blanks in {len(scaling.flagged):,} of them get the median and a mark")
    return f"{table.name}: {width:,} features, from {'; '.join(parts)}."


def encoded_features(
    rows: NodeTable, answers: dict[int, str], encoding: Encoding, reading: Reading
) -> tuple[sp.csr_array, list[str]]:
    """The matrix of a new table, whose other columns are passed over."""
    table, features = rows.table, encoding.features
    found = _places(rows, answers, encoding)
    if lacking := [feature.name for feature, k in zip(features, found, strict=True) if k is None]:
        raise table.unclear(
            f"the model was fitted with {listing(lacking)}, which this table lacks.",
            "Add what is missing, with blanks where you have no values.",
        )
    columns = [k for k in found if k is not None]
    matrix, odd = encoding.matrix(table, columns, numbers_of(features, table, columns, reading))
    notes = [f"{table.name}: {len(columns):,} columns encoded as when the model was fitted."]
    if odd:
        notes.append(f"{table.name}: new or rare categories count as none, in {listing(odd)}.")
    return matrix, notes


def _places(rows: NodeTable, answers: dict[int, str], encoding: Encoding) -> list[int | None]:
    """Where a new table has each feature: by name, or without a header by its order."""
    table, free = rows.table, [k for k in rows.value_columns if k not in answers]
    by_order = not encoding.named or (not table.names and encoding.changes_nothing)
    if by_order and len(free) == len(encoding.features):
        return list(free)
    exact = {table.title(k): k for k in reversed(rows.value_columns)}
    loose = {table.plain_names[k]: k for k in reversed(rows.value_columns) if table.plain_names[k]}
    return [exact.get(f.name, loose.get(plain_name(f.name))) for f in encoding.features]
