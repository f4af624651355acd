"""What makes two runs the same cell: their options and settings, wherever the code lies."""

from typing import Any

from rege_bench.fingerprints import digest

# Settings that came after the first release, at the value that earlier records ran with. A
# setting that is null does not count either, so most new settings need no entry here.
IMPLIED: dict[str, Any] = {}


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
