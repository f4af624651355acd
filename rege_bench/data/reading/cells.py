"""What a column's cells stand for: ids or numbers, as people and programs spell them."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, head_of, rows_where, text_of

MISSING = r"(?i)^(n/?a|<na>|nan|nat|null|none|\\N|[-?.]|#[a-z/0]+[!?]|#n/a)$"
_NUMBER = r"^[-+]?(((\d+|[1-9]\d{{0,2}}({1}\d{{3}})+)({0}\d*)?|{0}\d+)(e[-+]?\d+)?|inf|infinity)$"
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_WITH = {name: _NUMBER.format(*map(re.escape, marks)) for name, marks in _MARKS.items()}
_SPELLINGS = {
    "^(true|yes)$": "1", "^(false|no)$": "0", "−": "-", r"^[$€£¥] ?| ?[%€]$": "", "^-[$€£¥]": "-",
    r"(\d)[ '’](\d{3})": r"\1\2", r"^\((.+)\)$": r"-\1", "^(.+)-$": r"-\1",
}  # fmt: skip


class Values(NamedTuple):
    """`numbers` is NaN where a cell is missing, and in the `unread` rows, which hold other text."""

    numbers: np.ndarray
    unread: np.ndarray


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell) is not None


def as_ids(text: pa.Array) -> pa.Array:
    """Whole numbers lose the 2.0 of pandas, the 2.000000e+00 of NumPy and the 1e+05 of R."""
    if not all(map(is_number, head_of(text, 20))) or not pc.ascii_is_decimal(text).false_count:
        return text
    powers = pc.match_substring_regex(text, r"^-?\d(\.\d+)?[eE]\+(0\d|10)$")
    plain = text
    if powers.true_count:
        plain = pc.coalesce(text_of(pc.if_else(powers, text, None).cast(pa.float64())), text)
    plain = pc.replace_substring_regex(plain, r"\.0+$", "")
    all_whole = not pc.match_substring_regex(plain, r"^-?\d+$").false_count
    return plain if all_whole and plain != text else text


def numbers_in(table: Table, k: int, reading: Reading) -> Values:
    column = table.columns[k]
    doubts_points = reading.decimal == "comma" or (table.separator == ";" and not reading.decimal)
    try:
        if column.type != pa.string() or not (doubts_points and _has(column, ".")):
            numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return Values(numbers, np.arange(0))
    except pa.ArrowException:  # Some cells are not plain numbers, so each spelling is looked at.
        pass
    coded = text_of(column).dictionary_encode()
    cells = pc.utf8_lower(pc.utf8_normalize(coded.dictionary, "NFKC"))
    for spelling, plain in _SPELLINGS.items():
        cells = pc.replace_substring_regex(cells, spelling, plain)
    decimal = reading.decimal or _decimal_mark(table, k, cells, coded.indices)
    mark, grouping = _MARKS[decimal]
    fits = pc.match_substring_regex(cells, _WITH[decimal])
    cells = pc.replace_substring(pc.replace_substring(cells, grouping, ""), mark, ".")
    numbers = pc.if_else(fits, pc.utf8_ltrim(cells, "+"), None).cast(pa.float64())
    return by_row(coded, numbers)


def _has(text: pa.Array, mark: str) -> bool:
    return bool(pc.match_substring(text, mark).true_count)


def by_row(coded: pa.DictionaryArray, numbers: pa.Array) -> Values:
    unread = pc.and_not(numbers.is_null(), pc.match_substring_regex(coded.dictionary, MISSING))
    values = numbers.take(coded.indices).to_numpy(zero_copy_only=False)
    return Values(values, rows_where(unread.take(coded.indices)))


def _decimal_mark(table: Table, k: int, cells: pa.Array, codes: pa.Array) -> str:
    """The mark that more cells need. "1,234" fits both, so there other columns must tell."""
    point, comma = (pc.match_substring_regex(cells, pattern) for pattern in _WITH.values())
    either = pc.and_(pc.and_(point, comma), pc.match_substring_regex(cells, "[.,]"))
    lead = point.true_count - comma.true_count
    if lead or not either.true_count or 2 * point.true_count < len(cells):
        return "comma" if lead < 0 else "point"
    sample = pa.array([cell for column in table.columns[:500] for cell in head_of(column)])
    lead = np.subtract(*(pc.match_substring_regex(sample, p).true_count for p in _WITH.values()))
    if lead or not (table.separator == ";" or _has(cells, ",")):
        return "comma" if lead < 0 else "point"
    row = rows_where(either.take(codes))[0]
    raise table.error(
        row,
        f"{table.row(row)[k]} may have a decimal mark or a thousands separator. Say which mark"
        " starts the decimals: dataset.decimal=point or dataset.decimal=comma.",
    )
