"""Whether the first row of an edge table names its columns, or is an edge."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rege_bench.data.reading.cells import is_number
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, head_of, plain_name
from rege_bench.errors import RegeError

Pairs = tuple[tuple[str, str], ...]

# These names show that a row is a header, also as part of a name such as from_address.
ENDS = (
    ("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt"),
    ("src", "trg"), ("source", "destination"), ("source", "dest"), ("citing", "cited"),
    ("sender", "receiver"), ("sender", "recipient"), ("origin", "destination"), ("1", "2"),
)  # fmt: skip
# These may as well be ids, so they count only in a row that is known to be the header.
LIKELY_ENDS = (("head", "tail"), ("subject", "object"), ("u", "v"), ("i", "j"), ("origin", "dest"))


def stem(name: str) -> str:
    """FromNodeId is "from", and node_1 is "1"."""
    name = plain_name(name)
    return "" if name.isdigit() else re.sub("node|vertex|index|name|idx|id", "", name)


def named_ends(names: list[str], also: Pairs = ()) -> list[int]:
    """The positions of the source and the target, or nothing if the names do not tell."""
    stems = [stem(name) for name in names[:100]]
    pairs = [*ENDS, *also]
    for one in stems:
        affixed = [pair for pair in ENDS[:3] if one.startswith(pair[0]) or one.endswith(pair[0])]
        pairs += [(one, one.replace(source, target, 1)) for source, target in affixed]
    # R's V1 and V2, or STRING's protein1 and protein2. Further right, such columns are features.
    pairs += [(one, f"{one[:-1]}2") for one in stems[:2] if re.fullmatch("([vx]|[a-z]{4,})1", one)]
    found = (pair for pair in pairs if pair[0] in stems and pair[1] in stems)
    return [stems.index(end) for end in next(found, ())]


def _shapes(cells: Collection[str]) -> set[str]:
    return {re.sub(r"\d+", "0", cell) for cell in cells}


@dataclass(frozen=True)
class EdgeHeader:
    """`known_ids` are those of the node tables, which show that a row is an edge."""

    reading: Reading
    known_ids: Collection[str]
    setting = "header"

    def is_id(self, cell: str) -> bool:
        return cell in self.known_ids

    def has_known_names(self, table: Table, row: int) -> bool:
        cells, reading = table.row(row), self.reading
        settings = reading.source_column, reading.target_column, reading.weight_column
        asked = {plain_name(name) for name in settings if isinstance(name, str)} - {"none"}
        if asked and asked <= set(map(plain_name, cells)):
            return True
        ends = named_ends(cells)
        names = [cells[k] for k in ends]
        if not ends or all(map(self.is_id, names)):
            return False
        recurs = table.recurs(row, names, ends)
        if re.search(r"\d", names[0]):  # "v1,v2" is R's header, unless nodes are called v3 or v4.
            others = {cell for k in ends for cell in head_of(table.columns[k])} - {*names}
            return not (recurs or _shapes(names) & _shapes(others))
        if recurs and row == 0 and reading.header is None and not _words_above_numbers(table):
            raise _doubt(table, names)
        return row == 0 or not recurs

    def starts_with_header(self, table: Table) -> bool:
        cells, below = table.row(0), table.without_top(1)
        if not len(below) or table.width < 2:
            return False
        if any(map(self.is_id, filter(re.compile(r"\D").search, cells[:1]))):
            return False
        if not cells[0] or _words_above_numbers(table):
            return True
        ends, places = cells[:2], range(min(table.width, 3))
        others = {cell for column in below.columns[:2] for cell in head_of(column)}
        if all(map(is_number, ends)):
            return _numbers_are_header(table, others)
        if any(map(self.is_id, ends)) or _shapes(ends) <= _shapes(others):
            return False
        if any(map(is_number, cells[2:])) or table.recurs(0, cells[:3], places):
            return False
        if all(map(self.is_id, others)):
            return True
        raise _doubt(table, ends)


def _doubt(table: Table, ends: list[str]) -> RegeError:
    return table.error(
        0,
        f"{' and '.join(ends)} may be a header or an edge. Add dataset.header=true or"
        " dataset.header=false.",
    )


def _words_above_numbers(table: Table) -> bool:
    cells = table.row(0)
    heads = [head_of(column[1:]) for column in table.columns[:50]]
    words = [
        k
        for k, head in enumerate(heads)
        if head
        and all(map(is_number, head))
        and re.match(r"(?i)(?!(na|nan|inf|null)$)\W*[^\W\d]", cells[k])
    ]
    if len(words) != 1:
        return bool(words)
    # One word may be an edge's odd id or weight, and then the edge's other ids come again.
    return table.width > 3 or not table.recurs(0, cells[:2], (0, 1))


def _numbers_are_header(table: Table, other_ids: set[str]) -> bool:
    """pandas calls unnamed columns 0, 1, 2, and some files start by counting nodes and edges."""
    cells, rows = table.row(0), len(table) - 1
    if cells == [str(k) for k in range(table.width)]:
        if rows > 1 and not any(map(is_number, other_ids)):
            return True
        if rows > 20 and all("." in cell for cell in head_of(table.columns[-1][1:])):
            raise _doubt(table, cells[:2])
    if rows > 10 and cells[1] == str(rows) and not table.recurs(0, cells[1:2], (0, 1)):
        raise table.error(
            0,
            f"{cells[0]} and {cells[1]} may count the nodes and the edges, or be an edge. Add"
            " dataset.header=true to skip the line, or dataset.header=false.",
        )
    return False
