"""Statistics over many cells: paired tests, ranks, and the papers' claims.

Rates are nested, since a lower rate's flips are mostly a prefix of a higher one's. So the unit of
a test is a dataset and an attack, with its rates averaged.
"""

import numpy as np
import pandas as pd
from scipy import stats

from rege_bench.papers import agreement
from rege_bench.papers.published import (
    SWEPT_METRICS,
    ablated_methods,
    adversarial_methods,
    grid,
    in_order,
    layouts,
    protocol,
    published_scores,
)
from rege_bench.papers.tables import comparison
from rege_bench.reporting.catalogue import Catalogue, Cell
from rege_bench.reporting.names import is_built_in
from rege_bench.reporting.statistics import confidence_interval, holm
from rege_bench.reporting.table import Rows, Table
from rege_bench.runs.records import Result


def _measured(
    catalogue: Catalogue, dataset: str, attack: str, rate: float, method: str
) -> Result | None:
    cell = Cell("node_classification", dataset, attack, rate, method)
    return catalogue.result(cell, protocol(cell))


def accuracies(catalogue: Catalogue, metric: str = "accuracy") -> pd.DataFrame:
    """One row for each column of REGE's tables, and one column a method. NaN is not run."""
    paper = grid("rege")
    index = pd.MultiIndex.from_product(
        [paper.datasets, paper.attacks, paper.rates], names=["dataset", "attack", "rate"]
    )

    def mean(method: str, dataset: str, attack: str, rate: float) -> float:
        result = _measured(catalogue, dataset, attack, rate, method)
        return result.mean(metric) if result and result.values(metric) else np.nan

    cells = [Cell("node_classification", graph, attack, rate, "") for graph, attack, rate in index]
    others = catalogue.methods_on([(cell, protocol(cell)) for cell in cells])
    methods = in_order({*paper.methods, *ablated_methods(), *layouts()["tested"], *others})
    return pd.DataFrame(
        {method: [mean(method, *column) for column in index] for method in methods}, index
    )


def baselines() -> list[str]:
    return [method for method in grid("rege").methods if not method.startswith("rege_")]


def units(differences: pd.Series) -> np.ndarray:
    """Differences in points, one for each dataset and attack."""
    return np.asarray(100 * differences.dropna().groupby(["dataset", "attack"]).mean())


def _interval(values: np.ndarray) -> str:
    return "{:+z.1f} to {:+z.1f}".format(*confidence_interval(values)) if len(values) > 1 else ""


def significance(catalogue: Catalogue) -> Table:
    table = accuracies(catalogue)
    label = catalogue.names.method
    plugged_in = [method for method in table if not is_built_in("defense", method)]
    focus = [*layouts()["tested"], *plugged_in]
    pairs = [(ours, other) for k, ours in enumerate(focus) for other in (*baselines(), *focus[:k])]
    compared = {(a, b): d for a, b in pairs if len(d := units(table[a] - table[b]))}
    tested = [pair for pair, d in compared.items() if len(d) > 1 and d.any()]
    p_values = holm([stats.wilcoxon(compared[pair]).pvalue for pair in tested])
    corrected = {pair: f"{p:.3f}" for pair, p in zip(tested, p_values, strict=True)}
    rows: Rows = [
        (
            f"{label(a)} against {label(b)}",
            [
                str(len(d)),
                f"{d.mean():+z.1f}",
                _interval(d),
                corrected.get((a, b), "too few units"),
            ],
        )
        for (a, b), d in compared.items()
    ]
    caption = (
        "Paired differences in points. A unit is a dataset and an attack. Wilcoxon's signed-rank"
        " test, with Holm's correction."
    )
    return Table(
        "significance",
        caption,
        ["Units", "Mean", "95% interval", "Corrected p"],
        rows,
        corner="Comparison",
    )


def _controls(catalogue: Catalogue) -> dict[str, np.ndarray]:
    """REGE (D)'s lead under Meta at 10 %, on each graph that has both sides."""

    def mean(graph: str, method: str, changes: dict[str, object]) -> float:
        result = catalogue.result(Cell("node_classification", graph, "meta", 0.1, method), changes)
        return 100 * result.mean("accuracy") if result else np.nan

    def lead(ours: dict[str, object], method: str, theirs: dict[str, object]) -> np.ndarray:
        leads = np.array(
            [mean(g, "rege_d", ours) - mean(g, method, theirs) for g in grid("rege").datasets]
        )
        return np.asarray(leads[np.isfinite(leads)])

    recipes: dict[str, dict[str, object]] = {"coded": {}, "written": {"defense.recipe": "text"}}
    return {
        "Radii: REGE (D) over no noise": lead({}, "rege_d", {"defense.noise": 0}),
        "Radii: REGE (D) over shuffled radii": lead({}, "rege_d", {"defense.shuffle_radii": True}),
        "REGE (D) as coded over REGE (D) as written": lead({}, "rege_d", recipes["written"]),
        **{
            f"REGE (D) as {reading} over GCN-SVD, with {rank} components each": lead(
                {"defense.views.max_rank": rank, **recipe}, "gcn_svd", {"defense.rank": rank}
            )
            for reading, recipe in recipes.items()
            for rank in (10, 200)
        },
    }


def claimed_differences(catalogue: Catalogue) -> dict[str, np.ndarray]:
    """For each claim, the points that it gains in each unit."""
    table = accuracies(catalogue)
    label = catalogue.names.method
    best = table[baselines()].max(axis=1, skipna=False)
    leader = str(table[baselines()].mean().fillna(0).idxmax())
    differences = {
        f"REGE (D) over the baseline with the best mean, {label(leader)}": (
            table["rege_d"] - table[leader]
        ),
        "The better REGE over each column's best baseline": (
            table[["rege_d", "rege_m"]].max(axis=1, skipna=False) - best
        ),
        "REGE+ over each column's best baseline": table["rege_plus"] - best,
        "Curriculum: REGE (D) over REGE-NCT (D)": table["rege_d"] - table["rege_nct_d"],
        "Curriculum: REGE (M) over REGE-NCT (M)": table["rege_m"] - table["rege_nct_m"],
        "Selecting REGE (D)'s view on test labels would add": (
            accuracies(catalogue, "leaky_best_view_accuracy")["rege_d"] - table["rege_d"]
        ),
        "Radii: REGE (M) over REGE (D)": table["rege_m"] - table["rege_d"],
    }
    measured = {name: units(difference) for name, difference in differences.items()}
    measured |= _controls(catalogue)
    frame = comparison(catalogue).query("paper == 'gae_at' and metric in ('auc', 'accuracy')")
    for task, part in frame.groupby("task", sort=False):
        means = part.set_index(["dataset", "method"])["measured_mean"].astype(float)
        gains = [
            100 * (mean - means[dataset, method.split("/")[0] + "/standard"])
            for (dataset, method), mean in means.items()
            if "adv" in method
        ]
        measured[f"Adversarial training: {str(task).replace('_', ' ')}"] = np.array(
            [gain for gain in gains if np.isfinite(gain)]
        )
    return measured


def claims(catalogue: Catalogue) -> Table:
    rows: Rows = [
        (name, [str(len(d)), f"{d.mean():+z.1f}" if len(d) else "not run", _interval(d)])
        for name, d in claimed_differences(catalogue).items()
    ]
    caption = (
        "The papers' claims, in points. A unit is a dataset and an attack or, for the autoencoders,"
        " a dataset, a model and a norm. REGE's rows with four units are under Meta at 10%."
    )
    return Table("claims", caption, ["Units", "Mean", "95% interval"], rows, corner="Difference")


def sensitivity(catalogue: Catalogue) -> Table:
    def spread(task: str, method: str, key: str) -> str:
        points = catalogue.varied(Cell(task, "cora", "", None, method), f"training.{key}")
        means = {value: 100 * result.mean(SWEPT_METRICS[task]) for value, result in points}
        if len(means) < 2:
            return "not run"
        best = max(means, key=means.__getitem__)
        return f"{means[best] - min(means.values()):.1f} (best at {best:g})"

    rows: Rows = [
        (
            f"{key}, {catalogue.names.method(method)}",
            [spread(task, method, key) for task in SWEPT_METRICS],
        )
        for key in ("feature_epsilon", "edge_epsilon", "steps", "strength")
        for method in adversarial_methods()
    ]
    caption = "The best mean minus the worst, in points, as one setting moves on Cora."
    return Table("sensitivity", caption, ["Link AUC", "Clustering NMI"], rows, corner="Setting")


def ranking(catalogue: Catalogue) -> pd.DataFrame:
    """Mean accuracy, rank and CPU-seconds a seed, over the columns that every method has."""
    table = (
        accuracies(catalogue)
        .drop(columns=list(ablated_methods()))
        .dropna(axis=1, how="all")
        .dropna()
    )

    def cost(method: str) -> float:
        results = (
            _measured(catalogue, dataset, attack, rate, method)
            for dataset, attack, rate in table.index
        )
        return float(
            np.mean([result.cpu_seconds_a_seed() for result in results if result] or [np.nan])
        )

    ranks = table.rank(axis=1, ascending=False).mean()
    frame = pd.DataFrame(
        {
            "columns": len(table),
            "accuracy": table.mean(),
            "rank": ranks,
            "seconds": {method: cost(method) for method in table},
        }
    )
    return frame.dropna().sort_values("rank")


def ranks(catalogue: Catalogue) -> Table:
    rows: Rows = [
        (
            catalogue.names.method(str(method)),
            [
                f"{row['columns']:.0f}",
                f"{row['rank']:.1f}",
                f"{100 * row['accuracy']:.1f}",
                f"{row['seconds']:.1f}",
            ],
        )
        for method, row in ranking(catalogue).iterrows()
    ]
    caption = (
        "Over the columns of REGE's tables in which every method was measured. The time includes a"
        " seed's share of the shared work."
    )
    return Table(
        "ranks", caption, ["Columns", "Mean rank", "Mean accuracy", "CPU-seconds a seed"], rows
    )


def cost(catalogue: Catalogue) -> Table:
    totals: dict[str, list[float]] = {}
    for result in catalogue.reference:
        records = {id(record): record for record, _ in result.runs.values()}.values()
        seconds = len(result.runs) * result.cpu_seconds_a_seed() + max(
            record["cpu_seconds"]["prepare"] for record in records
        )
        for name in (str(result.option("task")).replace("_", " "), "all"):
            totals[name] = list(np.add(totals.get(name, 0), [1, len(result.runs), seconds / 3600]))
    rows: Rows = [
        (name, [f"{cells:.0f}", f"{fits:.0f}", f"{hours:.2f}"])
        for name, (cells, fits, hours) in sorted(totals.items(), reverse=True)
    ]
    return Table(
        "cost",
        "What the reference took to compute. An attack counts only where it was not cached.",
        ["Cells", "Seeds", "Core-hours"],
        rows,
        corner="Task",
    )


def summary_tables(catalogue: Catalogue) -> list[Table]:
    settled = catalogue.settled()
    tables = [table(settled) for table in (claims, significance, ranks, sensitivity)]
    tables += agreement.agreement_tables(settled)
    graphs = {score.cell.dataset for score in published_scores()}
    used, given = (sum(r.option("dataset") in graphs for r in c.own) for c in (settled, catalogue))
    caveats = {m: text for m in accuracies(settled) if (text := catalogue.names.caveat(m))}
    for table in tables:
        if given:
            table.source = f"Measured in the reference runs, and in {used} cells of your own."
        if used < given:
            table.source += (
                f" Your other {given - used} are left out: they have fewer seeds, other defaults,"
                " earlier code or other flips."
            )
        labels = " ".join(label for label, _ in table.rows)
        table.notes += [
            text for m, text in caveats.items() if catalogue.names.method(m).split()[0] in labels
        ]
    return [*tables, cost(catalogue)]
