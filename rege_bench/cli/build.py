"""From a job's YAML to its objects."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

from hydra.utils import get_object
from pydantic import ValidationError

from rege_bench.cli.resolve import assign, explained, leaves
from rege_bench.errors import RegeError, require
from rege_bench.runs.job import Job

METADATA = ("name", "selects", "tasks", "files", "outputs", "switches")


def build(job: Job) -> tuple[Any, Any]:
    """The task, holding everything that it selects, and the logger."""
    return _option("task", job.nodes, also=["dataset"]), _option("logger", job.nodes)


def _option(group: str, nodes: dict[str, Any], also: list[str] | None = None) -> Any:
    if group == "defense" and (variants := list(_variants(nodes))):
        from rege_bench.defenses.tuned import Tuned

        return Tuned(candidates=[(chosen, _option(group, variant)) for chosen, variant in variants])
    node = nodes[group]
    require("_target_" in node, f"{group}/{node['name']}.yaml needs a _target_.")
    selected = {inner: _option(inner, nodes) for inner in [*node.get("selects", {}), *(also or [])]}
    return instantiate({**node, **selected}, group)


def instantiate(node: Any, key: str) -> Any:
    """Hydra's `instantiate` without our metadata, and with errors that name the setting."""
    if not isinstance(node, dict) or "_target_" not in node:
        return node
    skipped = (*METADATA, *node.get("switches", []))
    arguments = {
        name: instantiate(value, f"{key}.{name}")
        for name, value in node.items()
        if name not in skipped
    }
    target = arguments.pop("_target_")
    try:
        factory = get_object(target)
    except ImportError as error:
        raise RegeError(f"Cannot import {target} for {key}: {error.__cause__ or error}") from error
    try:
        if key in ("defense", "model") and _is_module(factory):
            return _around_module(factory, arguments, key)
        return factory(**arguments)
    except ValidationError as error:
        raise explained(error, key) from None


def _is_module(factory: Any) -> bool:
    from torch import nn

    return isinstance(factory, type) and issubclass(factory, nn.Module)


def _around_module(module: Any, arguments: dict[str, Any], group: str) -> Any:
    """A plain `nn.Module` as a model or, with the usual training around it, as a defense."""
    from rege_bench.defenses.gcn import Undefended
    from rege_bench.models.module import ModuleModel

    training = {"training": arguments.pop("training")} if "training" in arguments else {}
    model = ModuleModel(network=module, arguments=arguments)
    return model if group == "model" else Undefended(model=model, **training)


def _variants(nodes: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """One copy of the nodes for each combination of the settings marked `{choose: [...]}`."""
    method: dict[str, Any] = {
        group: nodes[group] for group in ("defense", "model", "training") if group in nodes
    }
    open_keys = {key: value["choose"] for key, value in leaves(method) if isinstance(value, dict)}
    for key, values in open_keys.items():
        require(isinstance(values, list) and values, f"{key}.choose must list values, as in [1,2].")
    for values in itertools.product(*open_keys.values()) if open_keys else ():
        chosen, variant = dict(zip(open_keys, values, strict=True)), copy.deepcopy(nodes)
        for key, value in chosen.items():
            assign(variant, key, value)
        yield chosen, variant
