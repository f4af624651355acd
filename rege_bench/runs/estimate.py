"""How long some work will take, judged by the records of the most similar work."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rege_bench.runs.identity import METHOD_GROUPS, key_of
from rege_bench.runs.records import Result


def _likenesses(config: dict[str, Any]) -> list[str]:
    """Names for a job, from the most exact to the loosest: itself, its method's settings on its
    graph, and its method on its graph."""
    graph = {group: config[group] for group in ("task", "dataset")}
    method = {group: node for group, node in config.items() if group in METHOD_GROUPS}
    names = {group: {"name": node["name"]} for group, node in (graph | method).items()}
    return [key_of(part, {}) for part in (config, {**names, **method}, names)]


def attack_of(config: dict[str, Any]) -> str:
    """Jobs with the same name here share one attack, through the cache."""
    aimed = config.get("attack", {}).get("name") == "adaptive"
    return key_of({g: node for g, node in config.items() if aimed or g not in METHOD_GROUPS}, {})


class Estimates:
    """CPU-seconds. The user's own records come before the reference's, which are another
    machine's."""

    def __init__(self, own: Iterable[Result], reference: Iterable[Result]) -> None:
        self._seeds: list[dict[str, list[float]]] = []
        self._attacks: dict[str, float] = defaultdict(float)
        for results in (own, reference):
            self._seeds.append(defaultdict(list))
            for result in filter(lambda result: result.runs, results):
                for name in _likenesses(result.config):
                    self._seeds[-1][name].append(result.cpu_seconds_a_seed())
                attack, prepare = attack_of(result.config), result.record["cpu_seconds"]["prepare"]
                self._attacks[attack] = max(self._attacks[attack], prepare)

    def a_seed(self, config: dict[str, Any]) -> float | None:
        found = (known.get(name) for known in self._seeds for name in _likenesses(config))
        return next((statistics.fmean(seconds) for seconds in found if seconds), None)

    def attacks(self, configs: Iterable[dict[str, Any]]) -> float:
        """With an empty cache."""
        return sum(self._attacks[attack] for attack in set(map(attack_of, configs)))


def in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
