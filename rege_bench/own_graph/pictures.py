"""Embeddings drawn with their radii."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

MOST_NODES = 4000
MOST_CLASSES = 20


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Glyphs the font lacks.
        figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()


def plane(embeddings: np.ndarray) -> np.ndarray:
    """The first two principal components."""
    centred = np.pad(embeddings - embeddings.mean(axis=0), ((0, 0), (0, 1)))
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1])


def embedding_picture(
    embeddings: np.ndarray,
    ddr: np.ndarray | None,
    mdr: np.ndarray | None,
    classes: Sequence[Any] | None,
) -> Figure:
    n = len(embeddings)
    shown = np.random.default_rng(0).permutation(n)[:MOST_NODES]
    points, names = plane(embeddings)[shown], sorted({str(name) for name in classes or [""]})
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    colour = {name: palette(k % palette.N) for k, name in enumerate(names)}
    colours = [colour[str(classes[k]) if classes else ""] for k in shown]
    kinds = {"Data-dependent radii": ddr, "Model-dependent radii": mdr}
    panels = {title: radii for title, radii in kinds.items() if radii is not None}
    panels = panels or {"Embeddings": np.zeros(n)}
    figure = Figure(figsize=(1.5 + 4.5 * len(panels), 4.5), layout="constrained")
    for axes, (title, radii) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        diameter = radii[shown] / max(radii.max(), 1) * (45 if n < 200 else 22)
        axes.scatter(
            *points.T, s=diameter**2, c=colours, alpha=0.25 if n < 200 else 0.12, linewidths=0
        )
        axes.scatter(*points.T, s=8 if n < 200 else 2, c=colours, linewidths=0)
        axes.set(
            title=title if len(shown) == n else f"{title}, {len(shown):,} of the nodes",
            xticks=[],
            yticks=[],
        )
        axes.set(xlabel="first principal component", ylabel="second")
        axes.margins(0.1)
    if classes and len(names) <= MOST_CLASSES:
        handles = [Line2D([], [], marker="o", linestyle="", color=colour[name]) for name in names]
        legend = figure.legend(
            handles,
            ["class"] * len(names),
            loc="outside right upper",
            title="Predicted",
            frameon=False,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name[:30], parse_math=False)
    return figure
