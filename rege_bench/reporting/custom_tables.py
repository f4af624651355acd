"""A table for each task and dataset in the user's own runs, whatever was swept."""

import re
from collections import defaultdict

from rege_bench.reporting.catalogue import Catalogue, cell_of
from rege_bench.reporting.comparison import REPEATS, Comparison, Entry, keys_of
from rege_bench.reporting.table import Table
from rege_bench.runs.records import Result

SCORED_TASKS = ("node_classification", "link_prediction", "clustering", "anomaly_detection")


def custom_tables(catalogue: Catalogue) -> list[Table]:
    groups = defaultdict(list)
    for result in catalogue.own:
        if result.option("task") in SCORED_TASKS:
            groups[cell_of(result)[:2]].append(result)
    return [_table(catalogue, *key, results) for key, results in sorted(groups.items())]


def natural_order(text: str) -> list[object]:
    """A sorting key under which 5% comes before 10%, and the clean graph first."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text)
    return [not text.startswith("Clean"), *(float(p) if k % 2 else p for k, p in enumerate(parts))]


def _table(catalogue: Catalogue, task: str, dataset: str, results: list[Result]) -> Table:
    metrics = list(dict.fromkeys(name for result in results for name in result.test_metrics()))
    entries = {}
    for result in results:  # Of two that differ only in where their flips came from, the newer.
        keys = keys_of(cell_of(result), catalogue.distinguishing(result))
        for metric in metrics or ["accuracy"]:
            entries[repr(keys), metric] = Entry(keys, catalogue.found(result, own=True), metric)
        if "untrained_auc" in result.record["metrics"]:
            control = {**keys, "defense": "Degree + norm, untrained"}
            found = catalogue.found(result, own=True)
            entries[repr(control), "auc"] = Entry(control, found, "untrained_auc")
    # Nobody said which runs belong together, so none are averaged.
    present = {key for entry in entries.values() for key in entry.keys}
    columns: list[str] = [key for key in ("attack", "attack.rate") if key in present]
    columns += [k for k in REPEATS if len({repr(e.keys.get(k)) for e in entries.values()}) > 1]
    comparison = Comparison(entries.values(), catalogue.names, ["defense"], columns)
    comparison.rows.sort(key=natural_order)
    comparison.columns.sort(key=natural_order)
    return comparison.table("custom_" + re.sub(r"\W", "_", f"{task}_{dataset}", flags=re.ASCII))
