"""Tables in Parquet, Feather, Excel and JSON, which pandas and the standard library parse."""

import io
import json
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rege_bench.data.reading import networkx_formats
from rege_bench.data.reading.edge_header import named_ends
from rege_bench.data.reading.network import Network
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, listing, node_key, plain_name, require_size
from rege_bench.errors import require

SHEET_NAMES = {
    "edges": ("edge", "link", "tie", "relation"),
    "features": ("feature", "node", "vert", "attribute"),
    "labels": ("label", "class", "node", "vert", "attribute"),
    "split": ("split", "node", "vert"),
}
NOTE_SHEETS = ("readme", "notes", "note", "about", "info", "metadata", "legend")


def read_arrow(name: str, format: str, content: bytes) -> Table:
    import pyarrow.parquet

    if format == "parquet":
        size = pyarrow.parquet.read_metadata(io.BytesIO(content))
        require_size(name, size.num_rows, size.num_columns)
    read = pd.read_parquet if format == "parquet" else pd.read_feather
    frame = read(io.BytesIO(content), dtype_backend="pyarrow")
    return replace(Table.of_frame(name, frame, format.title()), in_memory=False)


def read_sheet(name: str, content: bytes, role: str, reading: Reading) -> Table:
    """The chosen sheet, or else the only one that holds a table, or is named after its role."""
    book = io.BytesIO(content)
    frames = pd.read_excel(
        book, None, header=None, dtype=object, keep_default_na=False, engine="calamine"
    )
    titles, setting = list(frames), "edge_sheet" if role == "edges" else "node_sheet"
    if (chosen := getattr(reading, setting)) is not None:
        found = [title for k, title in enumerate(titles, 1) if chosen in (k, title)]
        found = found or [title for title in titles if plain_name(title) == plain_name(str(chosen))]
    else:
        filled = [title for title in titles if len(frames[title])]
        found = [title for title in filled if frames[title].shape[1] > 1] or filled or titles[:1]
        for word in SHEET_NAMES[role]:
            found = [title for title in found if word in title.lower()] or found
        found = [title for title in found if plain_name(title) not in NOTE_SHEETS] or found
    require(
        len(found) == 1,
        f"{name} has the sheets {listing(titles)}. Pick one by its name or position, as in"
        f" dataset.{setting}={titles.index((found or titles)[0]) + 1}.",
    )
    frame = frames[found[0]]
    columns = [pa.array(map(_as_text, frame[k]), pa.string()) for k in frame]
    return Table.of_cells(name, columns, np.arange(len(frame)) + 1, how=(f"sheet {found[0]}",))


def _as_text(cell: Any) -> str:
    return "" if pd.isna(cell) else unicodedata.normalize("NFC", node_key(cell))


def read_json(
    name: str, format: str, content: bytes, role: str, reading: Reading
) -> Table | Network:
    """A graph, a list of rows, a list or mapping for each column, or one for each node."""
    if format == "jsonl":
        value: Any = [json.loads(line) for line in io.BytesIO(content) if line.strip()]
    else:
        value = json.loads(content)
    if isinstance(value, list):
        records = [row if isinstance(row, dict) else dict(enumerate(row)) for row in value]
        return replace(Table.of_records(name, records, "JSON"), in_memory=False)
    if (graph := networkx_formats.of_json(name, value, reading)) is not None:
        return graph
    keys = [plain_name(key) for key in value]
    lengths = {len(cells) if isinstance(cells, list | dict) else None for cells in value.values()}
    if len(lengths) == 1 and (named_ends(keys) if role == "edges" else {"id", "node"} & set(keys)):
        lists = [list(v.values()) if isinstance(v, dict) else v for v in value.values()]
        table = Table.of_columns(name, zip(value, lists, strict=True), "JSON")
    elif role == "edges":
        return networkx_formats.of_neighbours(name, value, reading, "JSON lists of neighbours")
    else:
        table = table_by_node(name, value, "JSON")
    return replace(table, in_memory=False)


def table_by_node(name: str, by_node: Mapping[Any, Any], how: str = "") -> Table:
    """From a mapping of nodes to a value, a list or a mapping."""
    records = [
        {**(row if isinstance(row, dict) else {"value": row}), "": node_key(node)}
        for node, row in by_node.items()
    ]
    table = Table.of_records(name, records, how)
    return replace(table, index=(table.names or []).index(""), keyed=True) if records else table
