"""From a job's YAML to its objects."""

import copy
import importlib
import itertools
import pkgutil
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rege_bench.errors import RegeError, require
from rege_bench.runs.job import DISPLAY_KEYS, Job
from rege_bench.runs.resolve import assign, explained, leaves

METADATA = (
    "name",
    "selects",
    "tasks",
    "files",
    "outputs",
    "outputs_by_job",
    "switches",
    *DISPLAY_KEYS,
)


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
    skipped = () if "." in key else (*METADATA, *node.get("switches", []))
    arguments = {
        name: instantiate(value, f"{key}.{name}")
        for name, value in node.items()
        if name not in skipped
    }
    factory = imported(arguments.pop("_target_"), key)
    try:
        if key in ("defense", "model") and _is_module(factory):
            return around_module(factory, arguments, key)
        return factory(**arguments)
    except ValidationError as error:
        raise explained(error, key) from None


def imported(target: str, key: str) -> Any:
    """The class that a `_target_` names. A fault inside its module is reported as just that."""
    module, _, name = target.rpartition(".")
    try:
        try:
            return getattr(importlib.import_module(module or name), name)
        except ModuleNotFoundError as missing:
            if missing.name != module or "." not in module:
                raise
            return pkgutil.resolve_name(target)  # A class's own attribute, such as a factory.
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in where if Path(frame.filename).stem == module.rpartition(".")[2]]
        line = f" (line {own[-1].lineno} of {own[-1].filename})" if own else ""
        cause = f"{type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}"
        raise RegeError(f"Cannot import {target} for {key}: {cause}{line}") from error


def _is_module(factory: Any) -> bool:
    from torch import nn

    return isinstance(factory, type) and issubclass(factory, nn.Module)


def around_module(module: Any, arguments: dict[str, Any], group: str) -> Any:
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
