"""Tables that the papers lack, as `extra_tables.yaml` describes them."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rege_bench.papers.published import in_order, layouts, published_scores
from rege_bench.reporting.catalogue import Catalogue, Cell, Changes, Found
from rege_bench.reporting.comparison import Comparison, Entry, Keys, keys_of
from rege_bench.reporting.table import Rows, Table
from rege_bench.runs.identity import settings_of

CELL_KEYS = ("task", "dataset", "attack", "attack.rate", "defense")


def extra_tables(catalogue: Catalogue) -> list[Table]:
    tables = []
    for name, spec in layouts()["tables"].items():
        for dataset in spec.get("for_each_dataset", [None]):
            grids = [{"dataset": dataset, **grid} for grid in spec["grids"]]
            entries = list(
                entries_for(catalogue, [keys for grid in grids for keys in _product(grid)])
            )
            if entries:
                comparison = Comparison(
                    entries, catalogue.names, spec.get("rows", ()), spec.get("columns", ())
                )
                caption = spec["caption"].format(
                    dataset=dataset and catalogue.names.dataset(dataset)
                )
                stem = f"{name}_{dataset}" if dataset else name
                table = comparison.table(stem, caption, spec.get("worst", False))
                table.percent = spec.get("percent", False)
                table.enough_runs = spec.get("enough_runs", table.enough_runs)
                table.notes += [spec["note"]] if "note" in spec else []
                if "sorted_by" in spec:
                    table.rows = _best_first(table.rows, spec["sorted_by"])
                if "top" in spec:
                    always = [catalogue.names.method(method) for method in spec["always"]]
                    top, rest = table.rows[: spec["top"]], table.rows[spec["top"] :]
                    table.rows = top + [row for row in rest if row[0] in always]
                tables.append(table)
    return tables


def _best_first(rows: Rows, columns: int) -> Rows:
    """By the mean distance to the best in the first columns, so that a missing cell is neutral.

    A row that lacks half of them goes last.
    """
    means = pd.DataFrame(
        [[score.mean for score in cells[:columns]] for _, cells in rows], dtype=float
    )
    distances = (means.max() - means).mean(axis=1).where(2 * means.count(axis=1) > columns)
    return [rows[k] for k in distances.sort_values(kind="stable").index]


def _product(grid: dict[str, Any]) -> Iterator[Keys]:
    axes = [value if isinstance(value, list) else [value] for value in grid.values()]
    for values in itertools.product(*axes):
        yield {key: value for key, value in zip(grid, values, strict=True) if value is not None}


def entries_for(catalogue: Catalogue, wanted: list[Keys]) -> Iterator[Entry]:
    """An entry for each set of overrides. One without a `defense` stands for every method."""
    published = {score.cell: score.mean for score in published_scores("prognn.csv")}
    named = [keys for keys in wanted if "defense" in keys]
    open_rows = [keys for keys in wanted if "defense" not in keys]
    methods = in_order(catalogue.methods_on([_cell({**keys, "defense": ""}) for keys in open_rows]))
    for keys in named + [{**keys, "defense": method} for method in methods for keys in open_rows]:
        cell, changes = _cell(keys)
        yield Entry(
            keys_of(cell, changes),
            _find(catalogue, cell, changes),
            keys.get("metric", "accuracy"),
            None if changes else published.get(cell),
            keys.get("heading", "").format(dataset=catalogue.names.dataset(cell.dataset)),
        )


def _cell(keys: Keys) -> tuple[Cell, Changes]:
    task, attack = keys.get("task", "node_classification"), keys.get("attack", "")
    cell = Cell(task, keys["dataset"], attack, keys.get("attack.rate"), keys["defense"])
    return cell, {k: v for k, v in keys.items() if k not in (*CELL_KEYS, "metric", "heading")}


def _find(catalogue: Catalogue, cell: Cell, changes: Changes) -> Found | None:
    """A setting that the grid names may be at its default, and is then no departure."""
    plain = catalogue.find(cell)
    defaults = settings_of(plain.result.config) if plain else {}
    return catalogue.find(cell, {k: v for k, v in changes.items() if defaults.get(k) != v})
