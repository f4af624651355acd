"""What all plots of results share: panels, one legend, and curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from rege_bench.runs.records import Result


def panels(
    rows: int, columns: int, width: float = 3.2, **sharing: Any
) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width * columns + 1.6, 2.6 * rows + 0.3), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def finished(figure: Figure) -> Figure | None:
    handles = {
        name: handle
        for panel in figure.axes
        for handle, name in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if handles:
        figure.legend(handles.values(), handles, loc="outside right upper", frameon=False)
    drawn = [panel.has_data() for panel in figure.axes]
    for panel in figure.axes:
        if panel.get_xscale() == "log":
            # The usual ticks are formulas, and our plots show a formula as plain text.
            panel.locator_params("x", numticks=5)
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter(NullFormatter())
        if not panel.has_data():
            panel.text(0.5, 0.5, "not run", ha="center", transform=panel.transAxes)
    return figure if any(drawn) else None


def error_bars(
    panel: Axes, points: list[tuple[Any, Result]], metric: str, name: str, colour: Any
) -> None:
    if len(points) > 1:
        means, deviations = (
            [statistic(result, metric) for _, result in points]
            for statistic in (Result.mean, Result.std)
        )
        panel.errorbar(
            [x for x, _ in points],
            means,
            deviations,
            marker="o",
            markersize=4,
            capsize=2,
            label=name,
            color=colour,
        )


def line_style(number: int, emphasised: bool = False) -> dict[str, Any]:
    """A colour and a marker for each line, so that lines differ in grey print too."""
    return {
        "color": f"C{number % 10}",
        "marker": "osD^vP<X>*h"[number % 11],
        "markersize": 4,
        "linestyle": ("-", "--", "-.")[number // 10 % 3],
        "linewidth": 2.4 if emphasised else 1.2,
    }
