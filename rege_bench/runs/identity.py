"""What makes two runs the same cell: their options and settings, wherever the code lies."""

from collections.abc import Iterator
from typing import Any

from rege_bench.fingerprints import PACKAGE, digest

METHOD_GROUPS = ("defense", "model", "training")

# Settings that came after the first release, at the value that earlier records ran with. A
# setting that is null does not count either, so most new settings need no entry here.
IMPLIED: dict[str, Any] = {
    "attack.seed": 0,
    "attack.knows": "training_labels",
}


def settings_of(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Every option's name and every setting, by dotted key. `_target_` paths are left out."""
    settings = {}
    for name, value in config.items():
        key = prefix + name
        if isinstance(value, dict) and "choose" not in value:
            settings.update(settings_of(value, f"{key}."))
        elif name != "_target_" and value is not None and value != IMPLIED.get(key):
            settings[key] = value
    return settings


def key_of(config: dict[str, Any], changed: dict[str, Any]) -> str:
    """A `_target_` counts only where the command line replaced it, which makes it a setting."""
    replaced = {key: value for key, value in changed.items() if key.endswith("._target_")}
    return digest(settings_of(config), replaced)


def code_names(config: dict[str, Any]) -> list[str]:
    """The classes that a job runs: its `_target_`s, and those that the command puts around them."""
    names = set(_targets(config))
    if any(isinstance(value, dict) for value in settings_of(config).values()):
        names.add(f"{PACKAGE}.defenses.tuned.Tuned")
    networks = (config.get(group, {}).get("_target_", PACKAGE) for group in ("defense", "model"))
    if any(target.partition(".")[0] != PACKAGE for target in networks):  # Perhaps an nn.Module.
        names |= {f"{PACKAGE}.models.module.ModuleModel", f"{PACKAGE}.defenses.gcn.Undefended"}
    return sorted(names)


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from [value] if key == "_target_" else _targets(value)
    elif isinstance(node, list):
        for value in node:
            yield from _targets(value)
