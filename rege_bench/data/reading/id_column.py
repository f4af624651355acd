"""Which column of a node table holds the ids, judged by how well it matches the graph's."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.cells import as_ids
from rege_bench.data.reading.network import Network
from rege_bench.data.reading.options import Reading, is_none
from rege_bench.data.reading.table import Table, head_of, plain_name, rows_where, text_of

ID_NAMES = (
    "id", "nodeid", "node", "nodes", "nodeidx", "vertexid", "vertex", "nodename", "name", "index",
    "v1",
)  # fmt: skip
MOST = 0.8


def ids_in(table: Table, k: int, network: Network) -> pa.Array:
    """A column's cells as the graph spells them. In a two-sided graph that includes the side."""
    text = text_of(table.columns[k])
    plain = as_ids(text)
    ids = text if plain is text else pc.if_else(pc.is_in(text, network.ids), text, plain)
    if not network.sides or pc.is_in(ids, network.ids).true_count:
        return ids
    sides = [side for side in network.sides if plain_name(side) == table.plain_names[k]]
    spelled = [pc.binary_join_element_wise(side, ids, ":") for side in sides or network.sides]
    found = [pc.is_in(side, network.ids) for side in spelled]
    if len(spelled) == 1:
        return spelled[0]
    both = rows_where(pc.and_(*found))
    if len(both) and (k == 0 or table.plain_names[k] in ID_NAMES):
        raise table.error(
            both[0],
            f"{ids[both[0]]} is a node of both sides. Call the column {' or '.join(network.sides)},"
            f" or write each id with its side, as in {spelled[0][both[0]]}.",
        )
    on_second = pc.or_(found[1], not found[0].true_count)
    return ids if len(both) else pc.if_else(on_second, spelled[1], spelled[0])


def id_column(table: Table, network: Network, reading: Reading) -> int | None:
    """None where the rows go by position.

    One `id_column` serves the features, the labels and the split, whose layouts may differ, so a
    table that it does not fit is judged as without it.
    """
    if table.keyed:
        return table.index
    if is_none(reading.id_column):
        id_and_value = (
            table.width == 2 and table.index is None and _match(table, 0, network) == (1, 1)
        )
        if network.ids_by_position(len(table)) is not None and not id_and_value:
            return None
    elif reading.id_column is not None:
        for k in table.matches(reading.id_column)[:1]:
            if isinstance(reading.id_column, str) or max(_match(table, k, network)) >= MOST / 2:
                return k
    likely = _likely_column(table, network)
    if likely is not None:
        _refuse_shifted(table, likely, network)
    return likely


def _match(table: Table, k: int, network: Network) -> tuple[float, float]:
    """The share of the rows that name a node of their own, and of the nodes that are named."""
    found = pc.is_in(ids_in(table, k, network).unique(), network.ids).true_count
    return found / len(table), found / len(network.ids) if len(network.ids) else 1.0


def _may_hold_ids(column: pa.Array) -> bool:
    head = head_of(column, 50)
    fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*(e.*)?", cell) for cell in head)
    return (
        len(set(head)) > 0.7 * len(head) and not fractions and not pa.types.is_nested(column.type)
    )


def _is_unique(column: pa.Array) -> bool:
    return _may_hold_ids(column) and len(text_of(column).unique()) == len(column)


def _counts_rows(column: pa.Array) -> bool:
    head = head_of(column)
    return any(head == [str(first + k) for k in range(len(head))] for first in (0, 1))


def _likely_column(table: Table, network: Network) -> int | None:
    """By its name, or else by holding the graph's ids."""
    match = cache(lambda k: _match(table, k, network))
    names = *map(plain_name, network.sides or ()), *ID_NAMES
    named = [k for name in names for k in table.matches(name)]
    if fitting := [k for k in named if max(match(k)) >= MOST]:
        return max(fitting, key=lambda k: round(sum(match(k)), 1))

    by_position = network.ids_by_position(len(table), exactly=True) is not None
    if table.width == 1 and by_position:
        return None
    first = table.index or 0
    row_numbers = table.index is not None and _counts_rows(table.columns[first])
    if max(match(first)) >= MOST and not row_numbers:
        return first
    # In a few rows any small numbers pass for ids, so there they must also name most nodes.
    by_chance = len(table) < 20 and not row_numbers and _is_unique(table.columns[first])
    share = min if by_chance else max
    others = [
        k
        for k, column in enumerate(table.columns)
        if k != first and _may_hold_ids(column) and share(match(k)) >= MOST
    ]
    if max(match(first)) >= MOST:
        own = ids_in(table, first, network)
        rivals = [
            k for k in others if _is_unique(table.columns[k]) and ids_in(table, k, network) != own
        ]
        others = [*rivals, first]
    if len(others) == 1 or (len(others) == 2 and table.plain_names[others[0]].endswith("id")):
        return others[0]
    if others:
        raise table.unclear(
            f"both {table.title(others[0])} and {table.title(others[1])} match the graph's ids.",
            f"Add dataset.id_column={table.typed(others[0])} or"
            f" dataset.id_column={table.typed(others[1])}.",
        )

    suspects = [k for k in named if any(match(k)) and table.plain_names[k] != "v1"]
    suspects += [k for k in (*named, first) if _is_unique(table.columns[k])]
    example = f"the graph's ids, which look like {network.ids[0].as_py()!r}."
    if by_position and not suspects:
        return None
    if by_position:
        raise table.unclear(
            f"{table.title(suspects[0])} holds few of {example}",
            "If the table has no ids and its rows are the nodes in order, add"
            f" dataset.id_column=none. If these are its ids, add"
            f" dataset.id_column={table.typed(suspects[0])}.",
        )
    if suspects:
        return max(suspects, key=match)
    advice = "Add one, and name it with dataset.id_column."
    if network.ids_by_position(len(table)) is not None:
        advice = "If its rows are the nodes in order, add dataset.id_column=none."
    raise table.unclear(f"no column holds {example}", advice)


def _refuse_shifted(table: Table, k: int, network: Network) -> None:
    """R counts rows from 1 and pandas from 0, and a graph may count its nodes the other way."""
    if not _counts_rows(table.columns[k]) or min(_match(table, k, network)) == 1:
        return
    ids, start = network.ids_by_position(len(table), exactly=True), head_of(table.columns[k])[:1]
    if ids is not None and start != head_of(ids, 1):
        raise table.unclear(
            f"{table.title(k)} counts from {start[0]}, and the graph's nodes from {ids[0]}.",
            "If its rows are the nodes in order, add dataset.id_column=none. If these are its ids,"
            f" add dataset.id_column={table.typed(k)}.",
        )
