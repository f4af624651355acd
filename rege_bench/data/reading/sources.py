"""A user's file: which format it has, and the library that parses it."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Collection
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rege_bench.data.formats import matrix_in, parsing
from rege_bench.data.reading import matrix_formats, networkx_formats, table_formats
from rege_bench.data.reading.delimited import read_delimited, utf8
from rege_bench.data.reading.edge_table import edge_network
from rege_bench.data.reading.network import ByNode, Network
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, listing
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


class Source(NamedTuple):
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
            buffer = io.BytesIO()
            with stream:
                while block := stream.read(2**24):
                    buffer.write(block)
                    require(buffer.tell() <= MAX_BYTES, too_large)
        content = buffer.getvalue()
        return Source(path.name, format or _format(path.name, inner, content), content)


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
    found = _graph_or_table(Source.open(path, reading.format), reading, "edges")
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
        reusable = earlier and source.format != "excel"  # A workbook has several sheets.
        given = earlier[0] if reusable else _node_data(source, reading, role)
        if isinstance(given, Table):
            given = tables.setdefault((source.content, given.how), given)
        found.append(given)
    return found


def _node_data(source: Source, reading: Reading, role: str) -> Table | ByNode:
    if source.format in ("npy", "npz", "mtx"):
        with parsing(source.name, f"a readable {source.format} file"):
            if source.format == "mtx":
                matrix = matrix_formats.read_mtx(source.content)
            else:
                matrix = matrix_in(io.BytesIO(source.content))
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
    name, format, content = source
    with parsing(name, f"a readable {'text' if format in ('table', 'matrix') else format} file"):
        if format == "excel":
            return table_formats.read_sheet(name, content, role, reading)
        if format in ("parquet", "feather"):
            return table_formats.read_arrow(name, format, content)
        if format in ("json", "jsonl"):
            return table_formats.read_json(name, format, content, role, reading)
        if format in networkx_formats.READERS:
            return networkx_formats.READERS[format](name, content, reading)
        if format in matrix_formats.FORMATS:
            return matrix_formats.read_matrix_graph(name, format, content, reading)
        content = utf8(name, content)
        if role == "edges" and networkx_formats.has_edge_dicts(content):
            return networkx_formats.read_edge_dicts(name, content, reading)
        return read_delimited(name, content, reading.separator)
