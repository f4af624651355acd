"""How tables and figures name things. An option's display name is the `label` in its YAML file."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import yaml

from rege_bench.runs.job import DISPLAY_KEYS, GROUPS
from rege_bench.storage import CONF

METRICS = {
    "accuracy": "Accuracy", "auc": "AUC", "ap": "AP", "nmi": "NMI", "f1": "F1",
    "precision": "Precision", "ari": "ARI", "probe_accuracy": "Linear probe",
    "untrained_auc": "AUC",
}  # fmt: skip
Display = dict[tuple[str, str], dict[str, Any]]


@cache
def _built_in() -> Display:
    return {
        (group, path.stem): {key: node[key] for key in (*DISPLAY_KEYS, "schedule") if key in node}
        for group in GROUPS
        for path in sorted((CONF / group).glob("*.yaml"))
        for node in [yaml.safe_load(path.read_bytes())]
    }


def is_built_in(group: str, name: str) -> bool:
    return (group, name) in _built_in()


class Names:
    """The built-in options' names, and those that the user's options left in their records."""

    def __init__(self, records: Iterable[dict[str, Any]] = ()) -> None:
        own = {
            (group, node["name"]): record.get("display", {}).get(group, {})
            for record in records
            for group, node in record["config"].items()
        }
        self._display = {**own, **_built_in()}

    def _plain(self, group: str, name: str) -> str:
        return str(self._display.get((group, name), {}).get("label", name))

    def option(self, group: str, name: str) -> str:
        """A user's option that would look like another one also shows how it is typed."""
        text = self._plain(group, name)
        others = (self._plain(*key) for key in self._display if key[0] == group and key[1] != name)
        is_ambiguous = not is_built_in(group, name) and text in others
        return f"{text} ({group}={name})" if is_ambiguous else text

    def dataset(self, name: str) -> str:
        return self.option("dataset", name)

    def attack(self, name: str, rate: float | None = None) -> str:
        return self.option("attack", name) + ("" if rate is None else f" ({100 * rate:g}%)")

    def method(self, name: str, changes: dict[str, Any] | None = None) -> str:
        """A defense, or an autoencoder as `model/training`, with any changed settings."""
        changes = dict(changes or {})
        model, slash, training = name.partition("/")
        if not slash:
            text = self.option("defense", name)
        elif training == "standard":
            text = self.option("model", model)
        else:
            text = f"{self.option('training', training)}-{self.option('model', model)}"
        if schedule := self._display.get(("defense", name), {}).get("schedule"):
            text += f" ({changes.pop('defense.schedule', schedule)})"
        return ", ".join([text, *(setting(key, value) for key, value in changes.items())])

    def caveat(self, method: str) -> str:
        """What a reader of any table must know about this method, as a sentence."""
        caveat = self._display.get(("defense", method), {}).get("caveat")
        return f"{self.method(method)} {caveat}." if caveat else ""

    def caveat_applies(self, method: str, dataset: str) -> bool:
        """Whether the caveat decides the method's score on this graph."""
        return dataset in self._display.get(("defense", method), {}).get("caveat_on", ())


def setting(key: str, value: Any) -> str:
    return f"{key.removeprefix('defense.')}={value}"


def metric_label(metric: str) -> str:
    return METRICS.get(metric, metric)
