"""A comparison as curves against the attack's rate, or against another swept number."""

import io
import math
from collections import defaultdict

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from rege_bench.reporting.comparison import Comparison
from rege_bench.reporting.names import metric_label
from rege_bench.reporting.plots import finished, line_style, panels
from rege_bench.reporting.table import Score

PANELS_A_ROW = 3


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _axis(comparison: Comparison) -> str | None:
    """The rate if it varies, or else the first swept key whose values are numbers."""
    has_clean = any(entry.keys.get("attack") == "none" for entry in comparison.entries)
    keys = [*comparison.column_keys, *comparison.row_keys]
    if "attack.rate" in keys or (has_clean and comparison.constant.get("attack.rate")):
        return "attack.rate"
    numeric = (
        key
        for key in keys
        if all(_is_number(entry.keys[key]) for entry in comparison.entries if key in entry.keys)
    )
    return next(numeric, None)


def curves(comparison: Comparison, focus: str | None = None) -> Figure | None:
    """A line for each row, with a band of one deviation, and a panel for each other column."""
    axis = _axis(comparison)
    by_rate = axis == "attack.rate"
    line_keys = [key for key in comparison.row_keys if key != axis] or ["defense"]
    panel_keys = [key for key in comparison.column_keys if key != axis] if axis else []
    shared_keys = [key for key in panel_keys if not key.startswith("attack")]
    keys_by_title = {
        comparison.words(entry.keys, panel_keys): entry.keys
        for entry in comparison.entries
        if not (by_rate and entry.keys.get("attack") == "none")
    }
    lines: dict[str, dict[str, list[tuple[float | None, Score]]]] = {
        title: defaultdict(list) for title in keys_by_title
    }
    for (row, column), (entry, *_) in comparison.cells.items():
        score, keys = comparison.score(row, column), entry.keys
        if isinstance(score, Score) and score.mean is not None:
            x = keys.get(axis) if axis else comparison.columns.index(column)
            titles = [comparison.words(keys, panel_keys)]
            if by_rate and keys.get("attack") == "none":  # It starts every attack's curve.
                x, same = 0, comparison.words(keys, shared_keys)
                titles = [
                    t for t, k in keys_by_title.items() if comparison.words(k, shared_keys) == same
                ]
            for title in titles:
                lines[title][comparison.words(keys, line_keys)].append((x, score))

    names = list(dict.fromkeys(name for panel in lines.values() for name in panel))
    across = min(len(lines), PANELS_A_ROW)
    figure, axes = panels(math.ceil(len(lines) / across), across)
    for spare in axes.flat[len(lines) :]:
        spare.remove()
    for panel, (title, points_by_name) in zip(axes.flat, lines.items(), strict=False):
        for name, points in points_by_name.items():
            style = line_style(names.index(name), emphasised=name == focus)
            if points[0][0] is None:  # A method without the swept setting is a level to beat.
                panel.axhline(points[0][1].mean, label=name, color=style["color"], linestyle=":")
                continue
            x, mean, std = np.array(sorted((x, s.mean, s.std) for x, s in points)).T
            x = 100 * x if by_rate else x
            if axis is None:
                shift = 0.5 * (names.index(name) + 0.5) / len(names) - 0.25
                panel.errorbar(x + shift, mean, std, label=name, **{**style, "linestyle": ""})
                panel.set_xticks(range(len(comparison.columns)), comparison.columns)
                continue
            panel.plot(x, mean, label=name, **style)
            panel.fill_between(x, mean - std, mean + std, color=style["color"], alpha=0.18, lw=0)
            if not by_rate and x.min() > 0 and x.max() >= 50 * x.min():
                panel.set_xscale("log")
        metric = next(e.metric for e in comparison.entries if e.keys is keys_by_title[title])
        xlabel = "Flips, % of the edges" if by_rate else axis
        panel.set(title=title, xlabel=xlabel, ylabel=metric_label(metric))
    return finished(figure)


def curves_pdf(comparison: Comparison, focus: str | None) -> bytes | None:
    # Publishers refuse Type 3 fonts, and a $ in a user's label is no formula.
    with matplotlib.rc_context({"pdf.fonttype": 42, "text.parse_math": False, "font.size": 9}):
        if (figure := curves(comparison, focus)) is None:
            return None
        buffer = io.BytesIO()
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()
