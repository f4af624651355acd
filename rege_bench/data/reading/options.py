"""The settings that say how to read a graph, which the command and Python share."""

from typing import Annotated, Any, Literal

from pydantic import Field

from rege_bench.settings import Settings

Column = int | str
Format = Literal[
    "table", "matrix", "adjlist", "sif", "excel", "parquet", "feather", "json", "jsonl",
    "graphml", "gexf", "gml", "pajek", "mtx", "npz", "npy", "mat",
]  # fmt: skip


class Reading(Settings):
    """Columns go by name, or by position counted from 1. None leaves a choice to the reader."""

    source_column: Column | None = None
    target_column: Column | None = None
    weight_column: Column | None = None
    directed: bool | None = None
    bipartite: bool | None = None
    header: bool | None = None
    format: Format | None = None
    edge_sheet: int | str | None = None

    id_column: Column | None = None
    label_column: Column | None = None
    split_column: Column | None = None
    ignore_columns: list[Column] | Column | None = None
    category_columns: list[Column] | Column | None = None
    no_label: list[int | str] | int | str | None = None
    raw_features: bool | None = None
    node_header: bool | None = None
    node_sheet: int | str | None = None

    separator: Annotated[str, Field(pattern=r"^[\t -~]$")] | None = None
    decimal: Literal["point", "comma"] | None = None
    day_first: bool | None = None

    @property
    def unweighted(self) -> bool:
        return is_none(self.weight_column)


def is_none(column: Column | None) -> bool:
    """Whether a setting says `none`, as opposed to being left open."""
    return str(column).lower() == "none" and column is not None


def listed(setting: Any) -> list[Any]:
    """A setting that takes one value or several, as a list."""
    if setting is None:
        return []
    return setting if isinstance(setting, list) else [setting]
