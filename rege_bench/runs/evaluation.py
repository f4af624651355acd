"""A benchmark task put together from names or from objects, for the Python API."""

from dataclasses import replace
from typing import Any

from torch import nn

from rege_bench.attacks.base import Attack
from rege_bench.attacks.targeted import TargetedAttack
from rege_bench.data.attacked import GivenAttack
from rege_bench.data.base import DEFAULT_SPLIT_SEED, Data, Dataset, stratified_split
from rege_bench.defenses.base import Defense
from rege_bench.errors import require
from rege_bench.runs.build import around_module, build
from rege_bench.runs.identity import METHOD_GROUPS
from rege_bench.runs.job import Job
from rege_bench.runs.options import Options
from rege_bench.runs.resolve import Override, Resolution
from rege_bench.tasks.node_classification import NodeClassification


class Loaded(Dataset):
    """Data that is in memory already."""

    data: Any

    def load(self, *, split: bool = True, encoding: Any = None) -> Data:
        data: Data = self.data
        if data.split is None and (data.classes >= 0).any():
            return replace(data, split=stratified_split(data.classes, DEFAULT_SPLIT_SEED))
        return data


def resolved(overrides: dict[str, Any]) -> Job:
    """The job that the command would run for these overrides."""
    options = Options()
    typed = [Override(key, value) for key, value in {**overrides, "logger": "none"}.items()]
    resolution = Resolution(options, options.root(), typed)
    job = resolution.job()
    require(not resolution.ignored, next(iter(resolution.ignored.values()), ""))
    return job


def task_for(
    defense: Any, dataset: str | Data, attack: Any, rate: float | None, settings: dict[str, Any]
) -> NodeClassification:
    """A name gets the command's defaults for this dataset, and an object is used as it is."""
    if isinstance(defense, type) and issubclass(defense, nn.Module):
        defense = around_module(defense, {}, "defense")
    require(
        isinstance(defense, str | Defense),
        "A defense is a name such as 'gcn', a Defense such as rb.REGE(), or an nn.Module's class.",
    )
    require(
        isinstance(attack, str | Attack | TargetedAttack | GivenAttack),
        "An attack is a name such as 'meta', or an Attack such as rb.Meta().",
    )
    require(rate is None or isinstance(attack, str), "Give the rate to the attack itself.")
    named = {
        "dataset": dataset if isinstance(dataset, str) else dataset.name or "synthetic",
        "attack": attack if isinstance(attack, str) else "none",
        "defense": defense if isinstance(defense, str) else "mlp",
    }
    parts = {"dataset": dataset, "attack": attack, "defense": defense}
    objects = {group: part for group, part in parts.items() if not isinstance(part, str)}
    for key in settings:
        group = "defense" if key.partition(".")[0] in METHOD_GROUPS else key.partition(".")[0]
        require(
            group not in objects, f"{key} has no effect on a {group} that is given as an object."
        )
    if "dataset" in objects:
        objects["dataset"] = Loaded(data=dataset)
    rates = {} if rate is None else {"attack.rate": rate}
    task = build(resolved({**named, **rates, **settings, "task": "node_classification"}))[0]
    return NodeClassification(**{**dict(task), **objects})
