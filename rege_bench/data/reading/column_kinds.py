"""What kind of feature a column is, judged by its cells, or why it is none."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.cells import is_number, numbers_in
from rege_bench.data.reading.dates import day_comes_first, holds_dates
from rege_bench.data.reading.encoding import Feature, lists_in, names_in
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import MAX_COLUMNS, Table, head_of, text_of

MAX_CATEGORIES = 500
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|zip|zipcode|postcode)|^index|^idx)$|[a-z](Id|ID)$")
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_LIST = rf"^(\[\s*)?({_NUMBER}((\s*,\s*|\s+){_NUMBER})*)?(\s*\])?$"


def feature_of(table: Table, k: int, reading: Reading) -> Feature | str:
    """How to encode a column, or the reason to leave it out."""
    column, name = table.columns[k], table.title(k)
    if column.null_count == len(column):
        return "empty"
    if pa.types.is_struct(column.type) or pa.types.is_binary(column.type):
        return "neither numbers nor text"
    if pa.types.is_nested(column.type):
        return _of_lists(table, k)
    if not is_number("".join(head_of(column, 1))) and holds_dates(column):
        return Feature(name, "date", day_first=day_comes_first(table, k, reading.day_first))
    numbers, unread = numbers_in(table, k, reading)
    if len(unread):
        return _of_mixed(table, k, int((~np.isnan(numbers)).sum()), unread)
    if np.isnan(numbers).all():
        return "empty"
    if not reading.raw_features:
        if _CODE_NAME.search(name) and np.array_equal(numbers, numbers.round(), equal_nan=True):
            return _of_text(table, k)
        if len(numbers) >= 20 and (np.diff(numbers) == 1).all():
            return "row numbers"
    return Feature(name, "number")


def _of_mixed(table: Table, k: int, numbers: int, unread: np.ndarray) -> Feature | str:
    """For a column in which some cells, or all, are not numbers."""
    text = text_of(table.columns[k])
    if not pc.match_substring_regex(text, _LIST).false_count:
        found = _of_lists(table, k)
        if isinstance(found, Feature):
            return found
    # Grades such as 1, 2, 3 and 4+ are categories.
    graded = len(text.unique()) <= min(30, len(text) / 4) and len(unread) > 1
    if graded or numbers <= len(unread):
        return _of_text(table, k)
    if len(unread) <= max(1, numbers / 20):
        return Feature(table.title(k), "number")  # Encoding it names the stray cell, and refuses.
    found = _of_text(table, k)
    mixed = f"numbers mixed with text, such as {text[unread[0]].as_py()[:30]!r}"
    return found if isinstance(found, Feature) else mixed


def _of_lists(table: Table, k: int) -> Feature | str:
    """Lists of one length are vectors. Others name the features that a node has."""
    lists, name = lists_in(table.columns[k]), table.title(k)
    lengths = pc.list_value_length(lists).drop_null().unique().to_pylist()
    items = head_of(lists.flatten())
    if not items:
        return "empty"
    if len(lengths) == 1 and all(is_number(item) or item in ("true", "false") for item in items):
        return Feature(name, "vector", width=lengths[0])
    if any(is_number(item) and not item.isdigit() for item in items):
        return "lists of unequal length"
    names = names_in(table.columns[k], "set")[1].unique().to_pylist()
    if all(item.isdecimal() and int(item) < MAX_COLUMNS for item in names):
        return Feature(name, "set", categories=[str(j) for j in range(max(map(int, names)) + 1)])
    return Feature(name, "set", categories=commonest(table.columns[k], "set"))


def _of_text(table: Table, k: int) -> Feature | str:
    """Text whose values seldom come twice has nothing to learn from."""
    text = text_of(table.columns[k]).drop_null()
    counts = np.asarray(pc.value_counts(text).field("counts"))
    if counts[0] == len(table) > 1:
        return "the same in every row"
    wordy = np.mean([cell.count(" ") for cell in head_of(text)]) >= 3
    if 2 * counts[counts > 1].sum() < len(text) or (wordy and len(counts) > 50):
        return "free text" if wordy else "an id or a name"
    return as_category(table, k)


def as_category(table: Table, k: int) -> Feature:
    return Feature(table.title(k), "category", categories=commonest(table.columns[k], "category"))


def commonest(column: pa.Array, kind: str) -> list[str]:
    """The values that get a feature each, sorted. Among many, one that comes once gets none."""
    from sklearn.preprocessing import OneHotEncoder

    coded = names_in(column, kind)[1].dictionary_encode()
    # Codes in the names' order make the choice among equally common ones independent of the rows.
    order = np.asarray(pc.sort_indices(coded.dictionary))
    codes = np.argsort(order)[np.asarray(coded.indices)]
    least = 2 if len(order) > 50 else 1
    encoder = OneHotEncoder(min_frequency=least, max_categories=MAX_CATEGORIES + 1)
    rare = encoder.fit(codes[:, None]).infrequent_categories_[0]
    kept = order if rare is None else np.delete(order, rare)
    return list(coded.dictionary.take(kept).to_pylist())
