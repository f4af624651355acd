"""A user's file: which format it has, and the library that parses it."""

import bz2
import gzip
import io
import json
import lzma
import unicodedata
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from rege_bench.data.formats import matrix_in, parsing
from rege_bench.data.reading import matrix_formats, networkx_formats
from rege_bench.data.reading.delimited import read_delimited, utf8
from rege_bench.data.reading.edge_header import named_ends
from rege_bench.data.reading.edge_table import edge_network
from rege_bench.data.reading.network import ByNode, Network
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, listing, node_key, plain_name, require_size
from rege_bench.errors import RegeError, require

MAX_BYTES = 2_000_000_000
UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
}
SUFFIXES = {
    "xlsx": "excel", "xlsm": "excel", "xlsb": "excel", "xls": "excel", "ods": "excel",
    "parquet": "parquet", "pq": "parquet", "feather": "feather", "arrow": "feather",
    "json": "json", "cyjs": "json", "jsonl": "jsonl", "ndjson": "jsonl", "graphml": "graphml",
    "gexf": "gexf", "gml": "gml", "adjlist": "adjlist", "sif": "sif", "npz": "npz", "npy": "npy",
    "mat": "mat",
}  # fmt: skip
# Formats that go by several suffixes, or share theirs with edge lists, and say what they are.
OPENINGS = {
    b"%matrixmarket": "mtx", b"*vertices": "pajek", b"<graphml": "graphml", b"<gexf": "gexf",
}  # fmt: skip
UNKNOWN = {
    "pkl pickle gpickle pt pth joblib": "a pickle, which is never opened because it can run code",
    "tar tgz 7z rar": "an archive, which must be unpacked first",
    "h5 hdf5 h5ad": "HDF5", "rds rda rdata": "R's own format", "dot gv": "Graphviz DOT",
    "gdf": "GUESS GDF", "dl": "UCINET DL", "vna": "Netdraw VNA", "xgmml": "XGMML", "xml": "XML",
    "html htm": "a web page", "gephi": "a Gephi project", "cys": "a Cytoscape session",
    "cx cx2": "Cytoscape CX", "g6 s6": "graph6", "metis": "METIS", "dimacs gr": "DIMACS",
    "lgl": "LGL", "tgf": "TGF", "gt": "graph-tool's format", "db sqlite": "a database",
    "ttl nt rdf owl": "RDF", "yaml yml": "YAML", "pdf docx": "a document",
    "dta sav": "a statistics package's format",
}  # fmt: skip
KNOWN = (
    "The known formats are delimited text (CSV, TSV), Excel, Parquet, Feather, JSON, GraphML, GEXF,"
    " GML, Pajek, Matrix Market, SIF, networkx's edge and adjacency lists, npz, npy and mat."
)
SHEET_NAMES = {
    "edge_sheet": ("edge", "link", "tie", "relation"),
    "features": ("feature", "node", "vert", "attribute"),
    "labels": ("label", "class", "node", "vert", "attribute"),
    "split": ("split", "node", "vert"),
}


@dataclass(frozen=True)
class Source:
    """A file's unpacked `content`."""

    name: str
    format: str
    content: bytes

    @staticmethod
    def open(path: Path, format: str | None = None) -> "Source":
        too_large = f"{path.name} is over the limit of 2 GB, packed or unpacked."
        try:
            require(path.stat().st_size <= MAX_BYTES, too_large)
        except OSError as error:
            raise RegeError(f"Cannot read {path}: {error.strerror}.") from error
        with parsing(path.name, "a readable file"):
            inner, stream = _unpacked(path)
            require(inner.suffix.lower() != ".tar", f"{path.name} is an archive. Unpack it first.")
            content = io.BytesIO()
            with stream:
                while block := stream.read(2**24):
                    content.write(block)
                    require(content.tell() <= MAX_BYTES, too_large)
        return Source(
            path.name, format or _format(path.name, inner, content.getvalue()), content.getvalue()
        )

    @property
    def stream(self) -> io.BytesIO:
        return io.BytesIO(self.content)


def _unpacked(path: Path) -> tuple[PurePath, Any]:
    """The name of the file inside a compressed one, and its bytes as a stream."""
    suffix = path.suffix.lower()
    if suffix in UNPACKERS:
        return PurePath(path.stem), UNPACKERS[suffix](path)
    if suffix != ".zip":
        return path, path.open("rb")
    with zipfile.ZipFile(path) as archive:
        extras = ("readme", "license", "__macosx")
        members = [
            name
            for name in archive.namelist()
            if not (name.endswith("/") or any(word in name.lower() for word in extras))
        ]
        require(
            len(members) == 1,
            f"{path.name} holds {listing(members) or 'no data'}. Unpack it, and name one file.",
        )
        return PurePath(members[0]), archive.open(members[0])


def _format(name: str, inner: PurePath, content: bytes) -> str:
    suffix, head = inner.suffix.lower()[1:], content[:4000].lower()
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    starts = [
        line.lstrip(b"\xef\xbb\xbf \t").replace(b"%%", b"%")
        for line in head.replace(b"><", b">\n<").splitlines()
    ]
    for opening, format in OPENINGS.items():
        if any(line.startswith(opening) for line in starts[:20]):
            return format
    suffix = "html" if head.lstrip().startswith((b"<!doctype html", b"<html")) else suffix
    for suffixes, kind in UNKNOWN.items():
        require(suffix not in suffixes.split(), f"{name} is {kind}. {KNOWN}")
    is_text = suffix in ("csv", "tsv", "txt") or head.startswith((b"\xff\xfe", b"\xfe\xff"))
    require(is_text or b"\0" not in head, f"{name} has the unknown format .{suffix}. {KNOWN}")
    return "table"


def read_network(path: Path, reading: Reading, known_ids: Collection[str] = ()) -> Network:
    found = _graph_or_table(Source.open(path, reading.format), reading, "edge_sheet")
    return edge_network(found, reading, known_ids) if isinstance(found, Table) else found


def read_node_files(paths: list[Path | None], reading: Reading) -> list[Table | ByNode | None]:
    """The features, the labels and the split. Files of the same content give the same `Table`."""
    tables: dict[tuple[bytes, tuple[str, ...]], Table] = {}
    found: list[Table | ByNode | None] = []
    for role, path in zip(("features", "labels", "split"), paths, strict=True):
        if path is None:
            found.append(None)
            continue
        source = Source.open(path)
        earlier = [table for (content, _), table in tables.items() if content == source.content]
        # A workbook may have a sheet for each role.
        given = (
            earlier[0]
            if earlier and source.format != "excel"
            else _node_data(source, reading, role)
        )
        if isinstance(given, Table):
            given = tables.setdefault((source.content, given.how), given)
        found.append(given)
    return found


def _node_data(source: Source, reading: Reading, role: str) -> Table | ByNode:
    if source.format in ("npy", "npz", "mtx"):
        with parsing(source.name, f"a readable {source.format} file"):
            matrix = (
                matrix_formats.read_mtx(source.content)
                if source.format == "mtx"
                else matrix_in(source.stream)
            )
        if matrix is not None:
            require(role != "split" and np.ndim(matrix), f"{source.name} cannot hold the {role}.")
            return ByNode(source.name, matrix)
    found = _graph_or_table(source, reading, role)
    if isinstance(found, Network):
        held = getattr(found, role)
        if held is None and isinstance(found.features, Table):
            held = found.features
        require(held is not None, f"{source.name} holds a graph, and no {role} for its nodes.")
        return found.placed(held) if isinstance(held, ByNode) else held
    return found


def _graph_or_table(source: Source, reading: Reading, role: str) -> Table | Network:
    name, format, of_edges = source.name, source.format, role == "edge_sheet"
    with parsing(name, f"a readable {'text' if format in ('table', 'matrix') else format} file"):
        if format == "excel":
            return _sheet(source, role, reading.edge_sheet if of_edges else reading.node_sheet)
        if format in ("parquet", "feather"):
            return _arrow_table(source)
        if format in ("json", "jsonl"):
            return _json(source, reading, of_edges)
        if format in networkx_formats.READERS:
            return networkx_formats.READERS[format](name, source.content, reading)
        if format in matrix_formats.FORMATS:
            return matrix_formats.read_matrix_graph(name, format, source.content, reading)
        content = utf8(name, source.content)
        if of_edges and networkx_formats.has_edge_dicts(content):
            return networkx_formats.read_edge_dicts(name, content, reading)
        return read_delimited(name, content, reading.separator)


def _arrow_table(source: Source) -> Table:
    import pandas as pd
    import pyarrow.parquet

    if source.format == "parquet":
        size = pyarrow.parquet.read_metadata(source.stream)
        require_size(source.name, size.num_rows, size.num_columns)
    read = pd.read_parquet if source.format == "parquet" else pd.read_feather
    frame = read(source.stream, dtype_backend="pyarrow")
    return replace(Table.of_frame(source.name, frame, source.format.title()), in_memory=False)


def _sheet(source: Source, role: str, chosen: int | str | None) -> Table:
    """The chosen sheet, or else the only one that holds a table, or is named after its role."""
    import pandas as pd

    frames = pd.read_excel(
        source.stream, None, header=None, dtype=object, keep_default_na=False, engine="calamine"
    )
    sheets = {}
    for title, frame in frames.items():
        cells = [
            pa.array(
                [
                    None if pd.isna(cell) else unicodedata.normalize("NFC", node_key(cell))
                    for cell in frame[k]
                ],
                pa.string(),
            )
            for k in frame
        ]
        sheets[title] = Table.of_cells(
            source.name, cells, np.arange(len(frame)) + 1, how=(f"sheet {title}",)
        )
    titles, setting = list(sheets), "edge_sheet" if role == "edge_sheet" else "node_sheet"
    if chosen is not None:
        found = [title for k, title in enumerate(titles, 1) if chosen in (k, title)]
        found = found or [title for title in titles if plain_name(title) == plain_name(str(chosen))]
    else:
        filled = [title for title in titles if len(sheets[title])]
        found = [title for title in filled if sheets[title].width > 1] or filled or titles[:1]
        for word in SHEET_NAMES[role]:
            found = [title for title in found if word in title.lower()] or found
        notes = ("readme", "notes", "note", "about", "info", "metadata", "legend")
        found = [title for title in found if plain_name(title) not in notes] or found
    require(
        len(found) == 1,
        f"{source.name} has the sheets {listing(titles)}. Pick one by its name or position, as in"
        f" dataset.{setting}={titles.index((found or titles)[0]) + 1}.",
    )
    return sheets[found[0]]


def _json(source: Source, reading: Reading, of_edges: bool) -> Table | Network:
    name, lines = source.name, source.format == "jsonl"
    value = (
        [json.loads(line) for line in source.stream if line.strip()]
        if lines
        else json.loads(source.content)
    )
    if isinstance(value, dict) and (graph := networkx_formats.of_json(name, value, reading)):
        return graph
    if isinstance(value, list):
        records = [row if isinstance(row, dict) else dict(enumerate(row)) for row in value]
        return Table.of_records(name, records, "JSON")
    keys = [plain_name(key) for key in value]
    lengths = {len(cells) if isinstance(cells, list | dict) else None for cells in value.values()}
    if len(lengths) == 1 and (named_ends(keys) if of_edges else {"id", "node"} & set(keys)):
        # A list or a mapping for each column, as pandas writes by default.
        columns = (
            (key, list(v.values()) if isinstance(v, dict) else v) for key, v in value.items()
        )
        return Table.of_columns(name, columns, "JSON")
    if of_edges:
        return networkx_formats.of_neighbours(name, value, reading, "JSON lists of neighbours")
    return table_by_node(name, value, "JSON")


def table_by_node(name: str, by_node: Any, how: str = "") -> Table:
    """From a mapping of nodes to a value, a list or a mapping."""
    records = [
        {**(row if isinstance(row, dict) else {"value": row}), "": node_key(node)}
        for node, row in by_node.items()
    ]
    table = Table.of_records(name, records, how)
    return replace(table, index=(table.names or []).index(""), keyed=True) if records else table
