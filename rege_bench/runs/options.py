"""The options of each group, which are the YAML files in conf/."""

import copy
import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from rege_bench.errors import require
from rege_bench.storage import CONF

ALL_GROUPS = ("task", "dataset", "attack", "defense", "model", "training", "logger", "experiment")


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


class Options:
    """The built-in options. The Python API reads them without Hydra; the command adds to them."""

    def __init__(self) -> None:
        self.files = {
            group: {path.stem: path for path in (CONF / group).glob("*.yaml")}
            for group in ALL_GROUPS
        }
        self._loaded: dict[tuple[str, str], dict[str, Any]] = {}

    def names(self, group: str) -> list[str]:
        return sorted(self.files[group])

    def root(self) -> dict[str, Any]:
        """The settings that belong to no group."""
        node = yaml.safe_load((CONF / "config.yaml").read_bytes())
        return {key: value for key, value in node.items() if key not in ("defaults", "hydra")}

    def load(self, group: str, name: str) -> dict[str, Any]:
        """One option, with those that it builds on. A sweep composes each only once."""
        names = self.names(group)
        require(
            name in names,
            f"There is no {group}={name}.{suggestion(name, names)} The options:"
            f" {', '.join(names)}.",
        )
        if (group, name) not in self._loaded:
            node = {**self.compose(group, name), "name": name}
            # An option that builds on another one does not take its label as well.
            if "label" not in yaml.safe_load(self.files[group][name].read_bytes()):
                node.pop("label", None)
            self._loaded[group, name] = node
        return copy.deepcopy(self._loaded[group, name])

    def compose(self, group: str, name: str) -> dict[str, Any]:
        return _with_defaults(self.files[group][name])

    def interpolated(self, nodes: dict[str, Any]) -> dict[str, Any]:
        """No built-in option refers to another setting with ${...}."""
        return nodes


def _with_defaults(path: Path) -> dict[str, Any]:
    """The built-in files list their bases first and `_self_` last. A test holds this to Hydra."""
    own = yaml.safe_load(path.read_bytes())
    node: dict[str, Any] = {}
    for base in own.pop("defaults", [])[:-1]:
        node = _merged(node, _with_defaults(path.parent / f"{base.partition('@')[0]}.yaml"))
    return _merged(node, own)


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return {**base, **{key: _merged(base.get(key), value) for key, value in over.items()}}
