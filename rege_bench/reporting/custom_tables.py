"""A table for each task and dataset in the user's own runs, whatever was swept."""

import re
from collections import defaultdict

from rege_bench.reporting.catalogue import Catalogue, Found, cell_of
from rege_bench.reporting.names import attack_label, label, position
from rege_bench.reporting.table import Score, Table
from rege_bench.runs.records import Result

PROBLEM = ("task", "dataset", "attack")
MOST_COLUMNS = 6


def custom_tables(catalogue: Catalogue) -> list[Table]:
    groups = defaultdict(list)
    for result in catalogue.own:
        if result.option("task") not in ("embed", "radii"):
            groups[cell_of(result)[:2]].append(result)
    return [
        table
        for (task, dataset), results in sorted(groups.items())
        for table in _tables(task, dataset, results)
    ]


def _natural(text: str) -> list[object]:
    return [
        float(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", text))
    ]


def _tables(task: str, dataset: str, results: list[Result]) -> list[Table]:
    # Settings that all runs share go in the caption, and the others in the rows and columns.
    first = results[0].record["changed"]
    common = {
        key: value
        for key, value in first.items()
        if all(r.record["changed"].get(key, ...) == value for r in results)
    }
    names = dict.fromkeys(name for result in results for name in result.record["metrics"])
    metrics = [
        name for name in names if not name.startswith(("validation_", "leaky_", "untrained_"))
    ] or ["accuracy"]
    cells: dict[tuple[str, str], Score] = {}
    order = {}
    for result in results:
        cell, found = cell_of(result), Found(result, True)
        changed = {
            key: value
            for key, value in result.record["changed"].items()
            if key not in common or key == "defense.schedule"
        }
        problem = [
            f"{key}={value}" for key, value in changed.items() if key.split(".")[0] in PROBLEM
        ]
        row = label(
            cell.method,
            {key: value for key, value in changed.items() if key.split(".")[0] not in PROBLEM},
        )
        order[row] = position(cell.method)
        for metric in metrics:
            column = ", ".join(
                [attack_label(cell.attack, cell.rate) if cell.attack else label(metric), *problem]
            )
            cells[row, column] = Score.of(found, metric)
            if "untrained_auc" in result.record["metrics"]:
                order["Degree + norm, untrained"] = position("") + 1
                cells["Degree + norm, untrained", column] = Score.of(found, "untrained_auc")

    rows = sorted(order, key=lambda row: (order[row], _natural(row)))
    columns = sorted({column for _, column in cells}, key=_natural)
    caption = f"{task.replace('_', ' ').capitalize()} on {label(dataset, common)}."
    stem = "custom_" + re.sub(r"\W", "_", f"{task}_{dataset}", flags=re.ASCII)
    parts = [
        columns[start : start + MOST_COLUMNS] for start in range(0, len(columns), MOST_COLUMNS)
    ]
    return [
        Table(
            stem + (f"_{k + 1}" if k else ""),
            caption,
            part,
            [(row, [cells.get((row, column), Score(None)) for column in part]) for row in rows],
        )
        for k, part in enumerate(parts)
    ]
