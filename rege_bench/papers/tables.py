"""The papers' tables, measured, and the comparison with their published figures."""

import itertools

import pandas as pd

from rege_bench.data.csv_text import write_csv
from rege_bench.papers.published import (
    ABLATIONS,
    PublishedScore,
    ablated_methods,
    in_order,
    protocol,
    published_scores,
)
from rege_bench.reporting.catalogue import Catalogue, Cell
from rege_bench.reporting.names import metric_label
from rege_bench.reporting.table import Score, Table


def paper_tables(catalogue: Catalogue) -> list[Table]:
    groups = itertools.groupby(
        sorted(published_scores(), key=lambda f: (f.paper != "rege", f.table)),
        lambda f: (f.paper, f.table),
    )
    return [_table(catalogue, list(group)) for _, group in groups]


def _table(catalogue: Catalogue, published: list[PublishedScore]) -> Table:
    paper, number, task = published[0].paper, published[0].table, published[0].cell.task
    means = {(entry.cell, entry.metric): entry.mean for entry in published}
    columns = list(
        dict.fromkeys((entry.cell._replace(method=""), entry.metric) for entry in published)
    )
    methods = list(dict.fromkeys(entry.cell.method for entry in published))
    datasets = list(dict.fromkeys(cell.dataset for cell, _ in columns))
    if paper == "rege" and number not in ABLATIONS:
        others = catalogue.methods_on([(cell, protocol(cell)) for cell, _ in columns])
        methods += in_order(others - {*methods, *ablated_methods()})
    names = catalogue.names

    def heading(cell: Cell, metric: str) -> str:
        rate = None if number in ABLATIONS else cell.rate
        what = names.attack(cell.attack, rate) if paper == "rege" else metric_label(metric)
        return f"{names.dataset(cell.dataset)} {what}" if len(datasets) > 1 else what

    def row(method: str) -> list[Score | str]:
        wanted = [(cell._replace(method=method), metric) for cell, metric in columns]
        return [
            Score.of(catalogue.find(cell, protocol(cell)), metric, means.get((cell, metric)))
            for cell, metric in wanted
        ]

    rows = [(names.method(method), row(method)) for method in methods]
    where = " and ".join(map(names.dataset, datasets)) if len(datasets) < 3 else "three graphs"
    if paper != "rege":
        if task == "anomaly_detection":
            plain = (catalogue.find(cell._replace(method="gae/standard")) for cell, _ in columns)
            rows.append(
                ("Degree + norm, untrained", [Score.of(found, "untrained_auc") for found in plain])
            )
        caption = f"Huang et al.'s Table {number}: {task.replace('_', ' ')} on {where}, in percent."
        return Table(
            f"gae_table{number}",
            caption,
            [heading(*column) for column in columns],
            rows,
            percent=True,
        )

    notes = ["GraD attacks the whole graph, and the others its largest component."]
    if number not in ABLATIONS:
        notes.append("GCN is the standard one; the paper's was linear.")
        if datasets == ["polblogs"]:
            notes.append(
                "PolBlogs has no features, so the faithful GNNGuard and GADC lose every edge and"
                " score chance."
            )
    caption = f"REGE's Table {number}: accuracy on {where}{' at 10%' * (number in ABLATIONS)}."
    return Table(
        f"rege_table{number}", caption, [heading(*column) for column in columns], rows, notes
    )


def comparison(catalogue: Catalogue) -> pd.DataFrame:
    """The published rows, with the measured figures beside them."""
    rows = []
    for entry in published_scores():
        score = Score.of(catalogue.find(entry.cell, protocol(entry.cell)), entry.metric)
        measured = (
            (round(score.mean, 4), round(score.std, 4), score.runs)
            if score.mean is not None
            else (None,) * 3
        )
        rows.append(
            (
                entry.paper,
                entry.table,
                *entry.cell,
                entry.metric,
                entry.mean,
                entry.std,
                *measured,
            )
        )
    columns = [
        "paper",
        "table",
        *Cell._fields,
        "metric",
        "mean",
        "std",
        "measured_mean",
        "measured_std",
        "runs",
    ]
    return pd.DataFrame(rows, columns=columns).astype({"runs": "Int64"})


def comparison_csv(catalogue: Catalogue) -> str:
    return write_csv(comparison(catalogue))
