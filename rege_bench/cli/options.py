"""The options of each group: YAML files in conf/, or in a user's --config-dir."""

import copy
import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rege_bench.errors import require
from rege_bench.storage import CONF

ALL_GROUPS = ("task", "dataset", "attack", "defense", "model", "training", "logger", "experiment")


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def quoted(text: object) -> str:
    """Any text as one value of a Hydra override."""
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(str(text), Quote.single).with_quotes()


class Options:
    def __init__(self, config_dirs: Iterable[Path] = ()) -> None:
        self.config_dirs = [folder.resolve() for folder in config_dirs]
        self._composed: dict[tuple[str, str], dict[str, Any]] = {}
        self._names = {group: self._find(group) for group in ALL_GROUPS}

    def _find(self, group: str) -> list[str]:
        names = {path.stem for path in (CONF / group).glob("*.yaml")}
        for folder in self.config_dirs:
            require(folder.is_dir(), f"--config-dir {folder} is not a folder.")
            for path in (folder / group).glob("*.yaml"):
                require(
                    path.stem not in names, f"{group}={path.stem} exists already. Rename {path}."
                )
                names.add(path.stem)
        return sorted(names)

    def names(self, group: str) -> list[str]:
        return self._names[group]

    @property
    def search_path(self) -> list[str]:
        """The override that lets Hydra find the user's folders."""
        folders = ",".join(quoted(f"file://{folder}") for folder in self.config_dirs)
        return [f"hydra.searchpath=[{folders}]"] if folders else []

    def load(self, group: str, name: str) -> dict[str, Any]:
        """One option as Hydra composes it. A sweep composes each only once."""
        from hydra import compose
        from omegaconf import OmegaConf

        names = self.names(group)
        require(
            name in names,
            f"There is no {group}={name}.{suggestion(name, names)} The options:"
            f" {', '.join(names)}.",
        )
        if (group, name) not in self._composed:
            composed: Any = OmegaConf.to_container(
                compose(None, [*self.search_path, f"+{group}={name}"])
            )
            require(
                set(composed) == {group},
                f"{group}/{name}.yaml writes outside its group. Name other options under"
                " `selects`.",
            )
            self._composed[group, name] = {**composed[group], "name": name}
        return copy.deepcopy(self._composed[group, name])
