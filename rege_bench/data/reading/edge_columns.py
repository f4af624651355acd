"""Which columns of an edge table are the ends, and which is the weight."""

import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.cells import as_ids, is_number
from rege_bench.data.reading.dates import holds_dates
from rege_bench.data.reading.edge_header import LIKELY_ENDS, named_ends
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, head_of, text_of
from rege_bench.errors import require

WEIGHTS = ("weight.*", "edgeweight", "value", "count", "strength")
# Such a column is the weight only if every cell can be one.
LIKELY_WEIGHTS = ("combinedscore", "score", "rating", "similarity", "w")
SAMPLE_ROWS = 200_000


def _probe(column: pa.Array) -> np.ndarray | None:
    """A column's first rows as plain numbers, or None."""
    try:
        return np.asarray(column[:SAMPLE_ROWS].drop_null().cast(pa.float64(), safe=False))
    except pa.ArrowException:
        return None


def _counts_rows(column: pa.Array) -> bool:
    values = _probe(column)
    return values is not None and len(values) > 2 and bool((np.diff(values) > 0).all())


def holds_times(column: pa.Array) -> bool:
    """Dates, or numbers that are all Unix times from 1980 to 2100, or all like 20240131."""
    values = _probe(column)
    if values is None or not len(values):
        return holds_dates(column)
    low, high = values.min(), values.max()
    if any(3.1e8 * unit < low and high < 4.1e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    return all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell) for cell in head_of(column))


def _holds_moments(column: pa.Array) -> bool:
    """Dates or years."""
    return holds_dates(column) or all(re.fullmatch(r"(19|20)\d\d", c) for c in head_of(column))


def _overlaps(table: Table, columns: list[int]) -> dict[tuple[int, int], float]:
    """For each two columns, the share of their distinct cells that both hold."""
    sample = table.take(np.arange(0, len(table), len(table) // SAMPLE_ROWS + 1))
    cells = {k: as_ids(text_of(sample.columns[k]).drop_null().unique()) for k in columns}
    shares = {}
    for a, b in itertools.combinations(columns, 2):
        both = pc.is_in(cells[a], cells[b]).true_count
        shares[a, b] = both / max(1, len(cells[a]) + len(cells[b]) - both)
    return shares


def _has_decimals(column: pa.Array) -> bool:
    spelled = (is_number(cell) and not cell.lstrip("+-").isdigit() for cell in head_of(column))
    return bool(pa.types.is_floating(column.type) or any(spelled))


def _is_numeric(column: pa.Array) -> bool:
    return any(map(is_number, head_of(column)))


def end_columns(table: Table, reading: Reading) -> list[int]:
    settings = {"source_column": reading.source_column, "target_column": reading.target_column}
    chosen = [None if name is None else table.find(name, key) for key, name in settings.items()]
    if chosen[0] is not None and chosen[1] is not None:
        require(chosen[0] != chosen[1], "source_column and target_column name the same column.")
        return [chosen[0], chosen[1]]
    ends = named_ends(table.names or [], LIKELY_ENDS)
    if min(ends, default=0) > 1 and _holds_moments(table.columns[ends[0]]):
        ends = _unnamed_ends(table, reading, ends)  # As in employee, company, from, to.
    ends = ends or _unnamed_ends(table, reading, [])
    if chosen == [None, None]:
        return ends
    if not set(chosen) & set(ends):
        raise table.unclear(
            "only one end of the edges is named.",
            "Give both dataset.source_column and dataset.target_column.",
        )
    (other,) = set(ends) - set(chosen)
    return [other if k is None else k for k in chosen]


def _possible_ends(table: Table, reading: Reading, excluded: list[int]) -> list[int]:
    """The columns that may hold ids: no row numbers, no weights, and no fractions further right."""
    columns = [k for k in range(table.width) if k != table.index]
    if table.width == 2 and (table.raw or all(table.plain_names)):
        columns = sorted(range(2), key=lambda k: k != table.index)
    if len([k for k in columns if table.plain_names[k] != "weight"]) < 2:
        raise table.unclear(
            "an edge needs two ids, and there is only one column for them.",
            "In text, columns are separated by commas, semicolons, tabs, bars or spaces.",
        )
    taken = [*excluded, *table.matches(reading.weight_column or "")]

    def is_weight(k: int) -> bool:
        fractions = k > 1 and _has_decimals(table.columns[k])
        named = re.fullmatch("|".join(WEIGHTS + LIKELY_WEIGHTS), table.plain_names[k])
        return bool(k in taken or named or fractions)

    possible = list(itertools.islice(itertools.filterfalse(is_weight, columns), 8))
    return possible if len(possible) >= 2 else columns[:2]


def _unnamed_ends(table: Table, reading: Reading, excluded: list[int]) -> list[int]:
    """The first two columns that may hold ids, unless two others share their ids far more."""
    possible = _possible_ends(table, reading, excluded)
    if len(possible) == 2:
        return possible
    left, first, third = possible[0], (possible[0], possible[1]), possible[2]
    times = [holds_times(table.columns[k]) for k in first]  # Long ids look like times too.
    counts = _counts_rows(table.columns[left]) or times == [True, False]
    numeric = {k for k in possible if _is_numeric(table.columns[k])}
    shares = _overlaps(table, possible)
    best = max(shares, key=lambda pair: (shares[pair], counts and left not in pair))
    # Small numbers are bound to meet in unrelated columns, but words are not.
    only_pair = sum(share > 0 for share in shares.values()) == 1
    if only_pair and ((counts and left not in best) or not numeric & set(best)):
        return list(best)
    if not table.names and third not in numeric and shares[left, third] > 0.3:
        raise table.unclear(
            "more than two columns hold nodes.",
            "If each row lists a node and its neighbours, add dataset.format=adjlist. If not,"
            f" name the ends, {_as_settings(table, best)}.",
        )
    if counts:
        if best == first and shares[first] > 0.3:
            return list(first)
        other = max((pair for pair in shares if left not in pair), key=shares.__getitem__)
        raise table.unclear(
            f"{table.title(left)} may hold row numbers or times, or be an end of the edges.",
            f"If it is no end, name the ends, {_as_settings(table, other)}. If it is one, name"
            f" them {_as_settings(table, first)}.",
        )
    few_weights = not table.names and third in numeric and len(table) < 50
    two_sided = not shares[first] and shares[best] < (0.5 if left in best else 0.05)
    if few_weights or two_sided or shares[first] >= shares[best] / 2:
        return list(first)
    raise table.unclear(
        "it is not plain which two columns are the ends of the edges.",
        f"Name them, {_as_settings(table, best)}.",
    )


def _as_settings(table: Table, ends: tuple[int, int]) -> str:
    source, target = map(table.typed, ends)
    return f"as in dataset.source_column={source} dataset.target_column={target}"


def weight_column(table: Table, ends: list[int], reading: Reading) -> tuple[int | None, bool]:
    """The column of weights, and whether it may be given up if its cells are no weights."""
    if reading.unweighted:
        return None, False
    if reading.weight_column is not None:
        found = table.find(reading.weight_column, "weight_column")
        require(found not in ends, f"dataset.weight_column={reading.weight_column} is an end.")
        return found, False
    others = [
        k
        for k, column in enumerate(table.columns)
        if k not in (*ends, table.index) and column.null_count < len(column)
    ]
    # The names that pandas and R make up say nothing.
    if ends and (not table.names or table.plain_names[ends[0]] in ("0", "v1", "x1")):
        unnamed = [k for k in others if re.fullmatch(r"[vx]?\d*", table.plain_names[k])]
        if unnamed:
            return _unnamed_weight(table, [k for k in unnamed if k > min(ends)]), False
    for pattern in WEIGHTS + LIKELY_WEIGHTS:
        for k in others:
            if re.fullmatch(pattern, table.plain_names[k]):
                return k, pattern != WEIGHTS[0]
    return None, False


def _unnamed_weight(table: Table, others: list[int]) -> int | None:
    """The one other column of numbers, unless these may be times."""
    numeric = [k for k in others if _is_numeric(table.columns[k])]
    if all(holds_times(table.columns[k]) for k in numeric):
        return None
    k, values = numeric[0], _probe(table.columns[numeric[0]])
    weighted, unweighted = f"dataset.weight_column={k + 1}", "dataset.weight_column=none"
    if len(numeric) > 1 and not konect_kind(table):
        signed = values is not None and values.min() < 0
        raise table.unclear(
            "it is not plain which column, if any, holds weights.",
            f"Add {f'{unweighted} or {weighted}' if signed else f'{weighted} or {unweighted}'}. If"
            " each row lists a node and its neighbours, add dataset.format=adjlist.",
        )
    if values is not None and (values == values.round()).all():
        rises, falls = (np.diff(values) > 0).sum(), (np.diff(values) < 0).sum()
        if _holds_moments(table.columns[k]) or rises >= max(20, 9 * falls):
            raise table.unclear(
                f"{table.title(k)} may hold times or weights.",
                f"Add {unweighted} for times, or {weighted} for weights.",
            )
    return k


def konect_kind(table: Table) -> str | None:
    """KONECT's first line calls a graph sym, asym or bip."""
    found = re.match(r"% *(sym|asym|bip)\b", "".join(table.comments[:1]))
    return found[1] if found else None
