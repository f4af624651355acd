"""`as_data`, which takes a graph and its node data in any form, and `dataset=pyg`."""

import inspect
import os
import pkgutil
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt, ValidationError

from rege_bench.data.base import Data, Dataset
from rege_bench.data.formats import parsing
from rege_bench.data.reading import objects, pyg
from rege_bench.data.reading.assemble import assemble
from rege_bench.data.reading.node_table import listed_ids
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.sources import read_node_files
from rege_bench.data.reading.table import Table
from rege_bench.errors import RegeError, require
from rege_bench.fingerprints import digest
from rege_bench.settings import Savable
from rege_bench.storage import cache_folder


def as_data(
    graph: Any,
    features: Any = None,
    labels: Any = None,
    *,
    split: Any = None,
    split_number: int | None = None,
    encoding: Savable | None = None,
    **settings: Any,
) -> Data:
    """docs/input.md says what each may be. `settings` are those of `dataset=files`.

    `encoding` is the `Data.encoding` of the graph that a model was fitted on.
    """
    try:
        reading = Reading(**settings)
        return _as_data(graph, [features, labels, split], split_number, reading, encoding)
    except ValidationError as error:
        problem = error.errors()[0]
        key = problem["loc"][0]
        known = f"There is no setting {key}. The settings are {', '.join(Reading.model_fields)}."
        wrong = f"{key}={problem['input']!r}: {problem['msg']}."
        raise RegeError(wrong if key in Reading.model_fields else known) from None
    except RegeError as error:
        raise RegeError(_in_python(str(error))) from error.__cause__


def _in_python(message: str) -> str:
    """The command's dataset.header=true is header=True here."""

    def argument(found: re.Match[str]) -> str:
        key, value = found.groups()
        if value is None:
            return key
        literal = value.title() if value in ("true", "false") else value
        plain = value in ("true", "false", "[]") or value.lstrip("-").isdigit()
        return f"{key}={literal if plain else repr(value)}"

    keys = "|".join([*Reading.model_fields, "split_number", "features", "labels", "split"])
    return re.sub(rf"\bdataset\.({keys})\b(?:=(\[\]|[-\w]+))?", argument, message)


def _as_data(
    graph: Any, inputs: list[Any], split_number: int | None, reading: Reading, encoding: Any
) -> Data:
    if isinstance(graph, Data) and all(given is None for given in inputs):
        return graph
    features, attributes = inputs[0], objects.attributes_of(graph)
    paths = [_path_in(given, attributes) for given in inputs]
    found = read_node_files(paths, reading)
    if features is not None and not paths[0]:
        with parsing("features", "a table or a matrix"):
            found[0] = objects.features_of(features, graph)

    for place, role, setting in ((1, "labels", "label_column"), (2, "split", "split_column")):
        given = getattr(reading, setting) if inputs[place] is None else inputs[place]
        is_name = isinstance(given, str | int) and not paths[place]
        if is_name and given not in attributes:
            require(
                isinstance(found[0], Table)
                or isinstance(graph, str | os.PathLike)
                or inputs[place] is None,
                f"No node has a label: {role}={given!r} is no file, no column of the features and"
                " no attribute of a networkx graph's nodes.",
            )
            reading = reading.model_copy(update={setting: given})
        elif given is not None and not paths[place]:
            with parsing(role, "one value for each node"):
                found[place] = objects.answers_of(role, given, graph, features, found[0])

    with parsing("the graph", "readable"):
        network = objects.network_of(graph, reading, listed_ids(found), split_number)
    with parsing("the input", "readable"):
        data = assemble(network, found[0], found[1], found[2], reading, encoding)
    require(
        inputs[1] is None or (data.classes >= 0).any() or encoding is not None,
        "No node has a label. Leave `labels` out to go without.",
    )
    notes = tuple(map(_in_python, data.notes))
    if not isinstance(graph, Data):
        return replace(data, notes=notes)
    encoding = graph.encoding if features is None else data.encoding
    notes = (*graph.notes, *notes[1:])
    return replace(data, notes=notes, side=graph.side, metric=graph.metric, encoding=encoding)


def _path_in(given: Any, attributes: list[Any]) -> Path | None:
    """Text may also name a column, or an attribute of a networkx graph's nodes."""
    if isinstance(given, str) and given not in attributes:
        looks_like_file = re.search(r"(?i)\.(csv|tsv|txt|xlsx|parquet|json|npy|gz)$", given)
        return Path(given).expanduser() if looks_like_file or os.path.isfile(given) else None
    return Path(given).expanduser() if isinstance(given, os.PathLike) else None


def node_keys(data: Data) -> list[Any]:
    """The nodes as their owner knows them: by id, or by position."""
    return list(data.node_ids) if data.named else [int(node) for node in data.node_ids]


class PygDataset(Dataset):
    """The first graph of a class in `torch_geometric.datasets`, or of one with a dotted name."""

    dataset: str
    arguments: dict[str, Any] | None = None
    split_number: NonNegativeInt | None = None
    weight_column: int | str | None = None
    directed: bool | None = None

    def read(self) -> Data:
        name = self.dataset if "." in self.dataset else f"torch_geometric.datasets.{self.dataset}"
        arguments = dict(self.arguments or {})
        try:
            factory = pkgutil.resolve_name(name)
            if "root" in inspect.signature(factory).parameters:
                arguments.setdefault("root", str(cache_folder() / "pyg" / digest(name, arguments)))
            graph = factory(**arguments)[0]
        except (ImportError, AttributeError, TypeError, OSError) as error:
            raise RegeError(f"Cannot load {name} with {self.arguments}: {error}") from error
        reading = Reading(weight_column=self.weight_column, directed=self.directed)
        with parsing(self.dataset, "a readable graph"):
            network = pyg.of_pyg(graph, reading, self.split_number)
            return assemble(replace(network, name=self.dataset), None, None, None, reading)
