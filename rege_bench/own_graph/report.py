"""report.html: the answers on one page that needs no network. Bokeh draws the map."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from bokeh import palettes
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, HoverTool, LinearColorMapper, WheelZoomTool
from bokeh.plotting import figure
from bokeh.resources import Resources

from rege_bench.own_graph.embedding import Embedding, highest
from rege_bench.own_graph.pictures import plane
from rege_bench.own_graph.verdict import POOR

LISTED, MOST_ON_THE_MAP, MOST_CIRCLES_AT_FIRST, MOST_CLASSES = 200, 20_000, 100, 20
Listing = dict[str, Any]


def report_page(result: Embedding) -> str:
    ids = np.array([str(node) for node in result.nodes], dtype=object)
    listings = _listings(result)
    listed = np.concatenate([np.zeros(0, int), *(part["nodes"].ravel() for part in listings)])
    order = np.random.default_rng(0).permutation(len(ids))
    shown = order[(np.arange(len(ids)) < MOST_ON_THE_MAP) | np.isin(order, listed)]
    palette = palettes.Category10[10] if len(result.classes) <= 10 else palettes.Category20[20]
    colours = [palette[k % len(palette)] for k in range(max(len(result.classes), 1))]
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {}  # Bokeh reads its objects in their order.
    return environment.get_template("report.html").render(
        result=result,
        ids=ids,
        faults=[line.removeprefix(POOR) for line in result.verdict if line.startswith(POOR)],
        sentences=[line for line in result.verdict if not line.startswith(POOR)],
        listings=listings,
        legend=list(zip(result.classes, colours, strict=False))[:MOST_CLASSES],
        most_classes=MOST_CLASSES,
        shown=len(shown),
        circles=result.radius is not None and len(shown) <= MOST_CIRCLES_AT_FIRST,
        plot=json_item(_map(result, ids, shown, colours)),
        scripts=Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw,
    )


def _listings(result: Embedding) -> list[Listing]:
    """Each has `nodes`, one or two positions a row, and further `columns` by name."""

    def top(scores: np.ndarray) -> np.ndarray:
        return highest(scores, LISTED)[0]

    listings: list[Listing] = []
    if (probabilities := result.probabilities) is not None:
        confidence = probabilities.max(axis=1)
        nodes = top(-confidence)
        some = result.of_nodes(nodes)
        columns = {
            "Prediction": [str(name) for name in some.predictions or []],
            "Confidence": confidence[nodes],
            "90% set": [", ".join(map(str, names)) for names in some.sets or [[]] * len(nodes)],
            "Label": [
                "" if label is None else str(label) for label in some.labels or [None] * len(nodes)
            ],
        }
        listings.append({"name": "unsure", "nodes": nodes[:, None], "columns": columns})
    if result.edges is not None and result.edge_uncertainty is not None:
        rows = top(result.edge_uncertainty)
        columns = {"Doubt": result.edge_uncertainty[rows]}
        listings.append({"name": "edges", "nodes": result.edges[rows], "columns": columns})
    if result.oddness is not None:
        nodes = top(result.oddness)
        columns = {"Degree": result.degree[nodes], "Oddness": result.oddness[nodes]}
        listings.append({"name": "odd", "nodes": nodes[:, None], "columns": columns})
    if result.links is not None and result.link_scores is not None:
        columns = {"Score": result.link_scores[:LISTED]}
        listings.append({"name": "links", "nodes": result.links[:LISTED], "columns": columns})
    for listing in listings:
        columns = listing["columns"].values()
        cells = [
            values.tolist() if isinstance(values, np.ndarray) else values for values in columns
        ]
        listing["rows"] = list(
            zip(listing["nodes"].tolist(), zip(*cells, strict=True), strict=True)
        )
    return listings


def _map(result: Embedding, ids: np.ndarray, shown: np.ndarray, colours: list[str]) -> Any:
    """The projection is orthogonal, so a ball around an embedding is a disc of the same radius."""
    some = result.of_nodes(shown)
    x, y = plane(some.embeddings).astype(np.float32).T
    radius = np.zeros_like(x) if some.radius is None else some.radius
    data = {"x": x, "y": y, "node": ids[shown].tolist(), "degree": some.degree, "radius": radius}
    data["colour"] = np.zeros(len(shown), dtype=np.int32)
    tooltips = [("node", "@node"), ("degree", "@degree")]
    if (probabilities := some.probabilities) is not None:
        data["colour"] = probabilities.argmax(axis=1).astype(np.int32)
        data["prediction"] = [str(name) for name in some.predictions or []]
        data["confidence"] = probabilities.max(axis=1)
        tooltips += [("prediction", "@prediction"), ("confidence", "@confidence{0%}")]
    if some.radius is not None:
        tooltips.append(("radius", "@radius{0.000}"))
    nodes = ColumnDataSource(data, name="nodes")
    picked = ColumnDataSource({"x": [], "y": [], "radius": []}, name="picked")
    mapper = LinearColorMapper(palette=colours, low=-0.5, high=len(colours) - 0.5)
    colour: Any = {"field": "colour", "transform": mapper}

    plot = figure(
        name="map", height=560, sizing_mode="stretch_width", match_aspect=True, tools="pan,reset"
    )
    plot.toolbar.logo, plot.grid.visible, plot.lod_threshold = None, False, 5000
    plot.circle(
        "x", "y", radius="radius", source=nodes, name="circles", visible=False,
        color=colour, fill_alpha=0.04, line_alpha=0.3,
    )  # fmt: skip
    size = float(np.clip(250 / len(shown) ** 0.5, 3, 10))
    dots = plot.scatter("x", "y", source=nodes, size=size, color=colour, alpha=0.75, line_width=0)
    plot.circle("x", "y", radius="radius", source=picked, color="black", fill_alpha=0.05)
    plot.scatter("x", "y", source=picked, size=14, marker="cross", color="black", line_width=2)
    plot.x_range.only_visible = plot.y_range.only_visible = True  # type: ignore[attr-defined]
    zoom = WheelZoomTool(zoom_on_axis=False)
    plot.add_tools(zoom, HoverTool(renderers=[dots], tooltips=tooltips, limit=3))
    plot.toolbar.active_scroll = zoom
    return plot
