"""The papers' figures and ours, drawn from the records. A figure with no records is left out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rege_bench.own_graph.pictures import embedding_picture
from rege_bench.papers import claims, envelope
from rege_bench.papers.published import (
    SWEPT_METRICS,
    ablated_methods,
    adversarial_methods,
    grid,
    in_order,
    layouts,
)
from rege_bench.reporting.catalogue import Catalogue, Cell
from rege_bench.reporting.names import metric_label
from rege_bench.reporting.plots import error_bars, finished, line_style, panels


def _radii(
    catalogue: Catalogue, dataset: str, changes: dict[str, Any]
) -> dict[str, np.ndarray] | None:
    result = catalogue.result(Cell("radii", dataset, "", None, ""), changes)
    return (
        {name: np.array(values) for name, values in result.details()[0].items()} if result else None
    )


def radii_against_degree(catalogue: Catalogue) -> Figure | None:
    figure, axes = panels(1, 3, sharey=True)
    if nodes := _radii(catalogue, "polblogs", {"dataset.lcc": True}):
        for panel, measure in zip(
            axes[0], ("binary_deviation", "standard_deviation", "entropy"), strict=True
        ):
            panel.scatter(nodes["degree"], nodes[measure], s=6, alpha=0.5)
            panel.set(title=measure.replace("_", " "), xlabel="degree on PolBlogs", ylabel="radius")
    return finished(figure)


def karate_radii(catalogue: Catalogue) -> Figure | None:
    figure, axes = panels(1, 1, width=9)
    if nodes := _radii(catalogue, "karate", {}):
        numbers = np.arange(len(nodes["degree"]))
        axes[0, 0].bar(numbers - 0.2, nodes["binary_deviation"], 0.4, label="data radius")
        axes[0, 0].bar(numbers + 0.2, nodes["mdr"], 0.4, label="model radius")
        axes[0, 0].set_xticks(
            numbers, [f"{k}\n{d}" for k, d in enumerate(nodes["degree"])], fontsize=8
        )
        axes[0, 0].set(xlabel="node of the karate club, and its degree", ylabel="radius")
    return finished(figure)


def karate_picture(catalogue: Catalogue) -> Figure | None:
    nodes = _radii(catalogue, "karate", {})
    return (
        embedding_picture(
            nodes["plane"], nodes["binary_deviation"], nodes["mdr"], nodes["predicted"].tolist()
        )
        if nodes
        else None
    )


def components(catalogue: Catalogue) -> Figure | None:
    figure, axes = panels(1, 4, width=2.6)
    for panel, graph in zip(axes[0], layouts()["graphs"], strict=True):
        for method, key, changes, colour in (
            ("rege_d", "defense.views.max_rank", {}, "tab:blue"),
            ("rege_d", "defense.views.max_rank", {"defense.recipe": "text"}, "tab:green"),
            ("gcn_svd", "defense.rank", {}, "tab:orange"),
        ):
            cell = Cell("node_classification", graph, "meta", 0.1, method)
            points = catalogue.varied(cell, key, changes)
            error_bars(panel, points, "accuracy", catalogue.names.method(method, changes), colour)
        panel.set(
            title=catalogue.names.dataset(graph),
            xlabel="components",
            ylabel="accuracy under Meta at 10%",
        )
    return finished(figure)


def sensitivity(settings: dict[str, str]) -> Callable[[Catalogue], Figure | None]:
    def draw(catalogue: Catalogue) -> Figure | None:
        figure, axes = panels(len(settings), 2, width=3.8)
        for row, (key, name) in zip(axes, settings.items(), strict=True):
            for panel, (task, metric) in zip(row, SWEPT_METRICS.items(), strict=True):
                for k, method in enumerate(adversarial_methods()):
                    cell = Cell(task, "cora", "", None, method)
                    points = catalogue.varied(cell, f"training.{key}")
                    error_bars(panel, points, metric, catalogue.names.method(method), f"C{k}")
                panel.set(
                    title=f"{task.replace('_', ' ')} on Cora",
                    xlabel=name,
                    ylabel=metric_label(metric),
                )
                if "epsilon" not in key:
                    panel.locator_params("x", integer=True)
                elif panel.has_data():
                    panel.set_xscale("log")
        return finished(figure)

    return draw


def probe_by_degree(catalogue: Catalogue) -> Figure | None:
    figure, axes = panels(2, 2)
    for row, graph in zip(axes, ("cora", "citeseer"), strict=True):
        for panel, model in zip(row, ("gae", "vgae"), strict=True):
            for k, training in enumerate(("standard", "adv_l2", "adv_linf")):
                if result := catalogue.result(
                    Cell("clustering", graph, "", None, f"{model}/{training}")
                ):
                    seeds = [details["probe_accuracy_by_degree"] for details in result.details()]
                    means = {group: np.mean([seed[group] for seed in seeds]) for group in seeds[0]}
                    panel.plot(
                        list(means), list(means.values()), marker="o", label=training, color=f"C{k}"
                    )
            panel.set(
                title=f"{model.upper()} on {catalogue.names.dataset(graph)}",
                xlabel="degree",
                ylabel="linear probe's accuracy",
            )
    return finished(figure)


def accuracy_against_rate(catalogue: Catalogue) -> Figure | None:
    graphs, attacks, names = layouts()["graphs"], grid("rege").attacks, catalogue.names
    figure, axes = panels(len(graphs), len(attacks), sharex=True, sharey="row")
    table = claims.accuracies(catalogue).drop(columns=list(ablated_methods())).sort_index()
    for row, graph in zip(axes, graphs, strict=True):
        for panel, attack in zip(row, attacks, strict=True):
            for k, method in enumerate(table):
                if len(points := table[method][graph, attack].dropna()):
                    style = line_style(k, emphasised=method not in claims.baselines())
                    panel.plot(100 * points.index, points, label=names.method(method), **style)
            panel.set(
                title=f"{names.dataset(graph)}, {names.attack(attack)}",
                xticks=[1, 3, 7, 10],
                xlabel="flips, % of the edges",
                ylabel="accuracy",
            )
            panel.label_outer()
    return finished(figure)


def cost_against_accuracy(catalogue: Catalogue) -> Figure | None:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    panel = figure.subplots()
    ranking = claims.ranking(catalogue)
    for k, method in enumerate(in_order(ranking.index)):
        style = {**line_style(k), "linestyle": "", "markersize": 8}
        point = ranking["seconds"][method], ranking["accuracy"][method]
        panel.plot(*point, label=catalogue.names.method(method), **style)
        panel.set(xscale="log", xlabel="CPU-seconds a seed", ylabel="mean accuracy under attack")
    return finished(figure)


def envelopes(catalogue: Catalogue) -> Figure | None:
    protocol, names = layouts()["envelope"], catalogue.names
    measured, published = envelope.envelopes(catalogue), envelope.published_envelopes()
    figure, axes = panels(2, 2, width=3.8, sharex=True)
    methods = in_order({method for *_, method in [*measured, *published.index]})
    for row, scenario in zip(axes, protocol["scenarios"], strict=True):
        for panel, (graph, floor) in zip(row, protocol["floors"].items(), strict=True):
            for k, method in enumerate(methods):
                key, name = (scenario, graph, method), names.method(method)
                if key in measured:
                    mean = np.mean(measured[key].curves, axis=0)
                    panel.plot(100 * envelope.rates(), mean, label=name, **line_style(k))
                if key in published.index:
                    curve = published.loc[key].drop("rauc")
                    percents = 100 * curve.index.astype(float)
                    panel.plot(percents, curve, f"C{k}:", label=f"{name}, published")
            panel.axhline(floor, color="grey", linewidth=0.8, label="MLP, published")
            panel.set(
                title=f"{names.dataset(graph)}, {scenario}",
                xlabel="flips, % of the edges",
                ylabel="accuracy",
            )
    return finished(figure)


FIGURES: dict[str, tuple[str, Callable[[Catalogue], Figure | None]]] = {
    "rates": ("Accuracy against the attack's rate.", accuracy_against_rate),
    "envelope": ("Envelopes against an attacker who knows every label.", envelopes),
    "cost": ("Cost against accuracy.", cost_against_accuracy),
    "rege_figure2": ("REGE's Figure 2: radii against degree.", radii_against_degree),
    "rege_figure3": ("REGE's Figure 3: the karate club's radii.", karate_radii),
    "rege_figure4": ("REGE's Figure 4: the karate club's embedding.", karate_picture),
    "rege_figure5": ("REGE's Figure 5: accuracy against the number of components.", components),
    "gae_figure1": (
        "Huang et al.'s Figure 1: ε.",
        sensitivity({"feature_epsilon": "ε of the features", "edge_epsilon": "ε of the edges"}),
    ),
    "gae_figure2": ("Huang et al.'s Figure 2: T.", sensitivity({"steps": "steps T"})),
    "gae_figure3": ("Huang et al.'s Figure 3: λ.", sensitivity({"strength": "weight λ"})),
    "gae_figure4": ("Huang et al.'s Figure 4: the linear probe by degree.", probe_by_degree),
}
