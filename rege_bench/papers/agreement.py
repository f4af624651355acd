"""How far the measured figures are from the published ones, and where."""

import pandas as pd

from rege_bench.papers.published import layouts, published_scores
from rege_bench.papers.tables import comparison
from rege_bench.reporting.catalogue import Catalogue, Cell
from rege_bench.reporting.names import Names
from rege_bench.reporting.table import Rows, Table

PAPERS_GCN = {"model": "linear_gcn", "training.weight_decay": 0.0, "training.select": "last"}


def _cells(catalogue: Catalogue) -> pd.DataFrame:
    """Each published figure once, since REGE's ablation repeats some, and its gap in points."""
    frame = comparison(catalogue).drop_duplicates([*Cell._fields, "metric"])
    frame = frame.astype({"measured_mean": float})
    return frame.assign(gap=100 * (frame["measured_mean"] - frame["mean"]))


def by_method(cells: pd.DataFrame) -> Table:
    rows: Rows = []
    for method, part in cells.groupby("method", sort=False):
        run = part.dropna(subset="gap")
        means = [f"{100 * run[column].mean():.1f}" for column in ("mean", "measured_mean")]
        shown = [*means, f"{run['gap'].mean():+z.1f}"] if len(run) else ["not run"] * 3
        rows.append((Names().method(str(method)), [f"{len(run)} of {len(part)}", *shown]))
    caption = "Each method's mean in percent, over those of its published cells that were measured."
    return Table(
        "agreement", caption, ["Cells measured", "Published", "Measured", "Difference"], rows
    )


def _gaps(name: str, caption: str, cells: pd.DataFrame, column: pd.Series) -> Table:
    gaps = cells.groupby(["method", column], sort=False)["gap"].mean()
    columns = list(dict.fromkeys(column))

    def text(method: str, heading: str) -> str:
        if (method, heading) not in gaps:
            return ""
        return "not run" if pd.isna(gaps[method, heading]) else f"{gaps[method, heading]:+z.1f}"

    rows: Rows = [
        (Names().method(method), [text(method, heading) for heading in columns])
        for method in cells["method"].unique()
    ]
    return Table(name, f"Measured minus published, in points: {caption}", columns, rows)


def by_attack(cells: pd.DataFrame) -> Table:
    cells = cells.query("paper == 'rege'")
    where = cells["dataset"].map(lambda graph: "PolBlogs" if graph == "polblogs" else "Citation")
    caption = "REGE's tables, over the rates. Citation is the mean of the three other graphs."
    return _gaps(
        "agreement_rege", caption, cells, where + " " + cells["attack"].map(Names().attack)
    )


def by_task(cells: pd.DataFrame) -> Table:
    cells = cells.query("paper == 'gae_at' and dataset != 'acm'")
    task = {"link_prediction": " links", "clustering": " clusters", "anomaly_detection": ""}
    column = cells["dataset"].map(Names().dataset) + cells["task"].map(task)
    return _gaps("agreement_gae", "Huang et al.'s tables, over the metrics.", cells, column)


def minmax_readings(catalogue: Catalogue) -> Table:
    published = {score.cell: score.mean for score in published_scores()}
    graphs = layouts()["graphs"]
    rows: Rows = []
    for method in layouts()["minmax_readings"]:
        name, changes = (
            ("Linear GCN", PAPERS_GCN) if method == "gcn" else (Names().method(method), {})
        )
        cells = [Cell("node_classification", graph, "minmax", 0.1, method) for graph in graphs]
        rows.append((f"{name}, published", [f"{100 * published[cell]:.1f}" for cell in cells]))
        for attack in ("minmax_training", "minmax"):
            results = (catalogue.result(cell._replace(attack=attack), changes) for cell in cells)
            means = [f"{100 * r.mean('accuracy'):.1f}" if r else "not run" for r in results]
            rows.append((f"{name}, attack={attack}", means))
    caption = "Accuracy in percent under two readings of MinMax at 10%, below the published figure."
    return Table("minmax_readings", caption, list(map(Names().dataset, graphs)), rows)


def agreement_tables(catalogue: Catalogue) -> list[Table]:
    cells = _cells(catalogue)
    return [by_method(cells), by_attack(cells), by_task(cells), minmax_readings(catalogue)]
