"""The options that the command knows: the built-in ones, and those in a user's --config-dir."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rege_bench.errors import require
from rege_bench.runs.options import Options
from rege_bench.storage import CONF


def quoted(text: object) -> str:
    """Any text as one value of a Hydra override."""
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(str(text), Quote.single).with_quotes()


def hydra_compose(config: str | None, overrides: list[str], **settings: Any) -> Any:
    """Hydra's `compose`, on conf/. Hydra is set up when it is first needed."""
    from hydra import compose, initialize_config_dir
    from hydra.core.global_hydra import GlobalHydra

    if not GlobalHydra.instance().is_initialized():
        initialize_config_dir(str(CONF), version_base="1.3")
    return compose(config, overrides, **settings)


class HydraOptions(Options):
    def __init__(self, config_dirs: Iterable[Path] = ()) -> None:
        super().__init__()
        self.config_dirs = [folder.resolve() for folder in config_dirs]
        for folder in self.config_dirs:
            require(folder.is_dir(), f"--config-dir {folder} is not a folder.")
            for group, files in self.files.items():
                for path in (folder / group).glob("*.yaml"):
                    taken = f"{group}={path.stem} exists already. Rename {path}."
                    require(files.setdefault(path.stem, path) == path, taken)

    @property
    def search_path(self) -> list[str]:
        """The override that lets Hydra find the user's folders."""
        folders = ",".join(quoted(f"file://{folder}") for folder in self.config_dirs)
        return [f"hydra.searchpath=[{folders}]"] if folders else []

    def compose(self, group: str, name: str) -> dict[str, Any]:
        """Hydra takes a tenth of a second for each file, so it gets only those that need it."""
        if self.files[group][name].parent.parent == CONF:
            return super().compose(group, name)
        return self.compose_with_hydra(group, name)

    def compose_with_hydra(self, group: str, name: str) -> dict[str, Any]:
        from omegaconf import OmegaConf

        composed: Any = OmegaConf.to_container(
            hydra_compose(None, [*self.search_path, f"+{group}={name}"])
        )
        require(
            set(composed) == {group},
            f"{group}/{name}.yaml writes outside its group. Name other options under `selects`.",
        )
        node: dict[str, Any] = composed[group]
        if group == "attack" and self.files[group][name].parent.parent != CONF:
            node |= _inherited_settings(node)
        return node

    def import_own_methods(self) -> None:
        """A saved model imports nothing by itself, so the user's classes must be at hand."""
        from rege_bench.runs.build import imported

        for group in ("defense", "model"):
            for name, path in self.files[group].items():
                if path.parent.parent != CONF and "_target_" in (node := self.load(group, name)):
                    imported(node["_target_"], group)

    def interpolated(self, nodes: dict[str, Any]) -> dict[str, Any]:
        from omegaconf import OmegaConf

        resolved: Any = OmegaConf.to_container(OmegaConf.create(nodes), resolve=True)
        return dict(resolved)


def _inherited_settings(attack: dict[str, Any]) -> dict[str, Any]:
    """Every attack has a rate and a seed, so a user's YAML file need not repeat them."""
    from rege_bench.runs.build import imported

    if "_target_" not in attack:
        return {}
    fields = getattr(imported(attack["_target_"], "attack"), "model_fields", {})
    return {key: fields[key].default for key in ("rate", "seed") if key in fields.keys() - attack}
