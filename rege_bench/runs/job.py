"""One configuration to run, as plain data that travels to any launcher's worker."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from rege_bench.errors import require
from rege_bench.fingerprints import code_digest, file_digest
from rege_bench.runs.identity import METHOD_GROUPS, code_names, key_of
from rege_bench.settings import Seed, Settings

GROUPS = ("task", "dataset", "attack", "defense", "model", "training")
DISPLAY_KEYS = ("label", "caveat", "caveat_on")


class RunSettings(Settings):
    """The keys that say how a job runs. None of them changes a seed's result."""

    runs: Annotated[int, Field(gt=0, le=100_000)]
    seed: Seed
    results_dir: Path
    device: Literal["auto", "cpu", "cuda"]
    rerun: bool
    keep_earlier_code: bool
    dry_run: bool

    @property
    def seeds(self) -> list[int]:
        return list(range(self.seed, self.seed + self.runs))


@dataclass(frozen=True)
class Job:
    """`nodes` holds each group's resolved YAML, and `config` the same as a record shows it.

    `changed` lists the settings that differ from the defaults, by their keys. A trial of a search
    is `validation_only`, and its winner records the search's budget as `tuning`.
    """

    nodes: dict[str, Any]
    config: dict[str, Any]
    changed: dict[str, Any]
    run: RunSettings
    name: str
    validation_only: bool = False
    tuning: dict[str, Any] | None = None

    @cached_property
    def key(self) -> str:
        return key_of(self.config, self.changed)

    @property
    def code(self) -> str:
        """The hash of the code behind the job, as this process has loaded it."""
        return code_digest(*code_names(self.config))

    @property
    def method_code(self) -> str:
        """The same for its method alone, which every cell of a table's row should share."""
        method = {group: node for group, node in self.config.items() if group in METHOD_GROUPS}
        return code_digest(*code_names(method))

    @property
    def starts_afresh(self) -> bool:
        """A task that writes files has to run, whatever its records say."""
        return self.run.rerun or any(
            self.nodes["task"][key] for key in self.nodes["task"].get("outputs", [])
        )

    @property
    def display(self) -> dict[str, dict[str, Any]]:
        """What the options' YAML files tell the tables."""
        shown = {
            group: {key: self.nodes[group][key] for key in DISPLAY_KEYS if key in self.nodes[group]}
            for group in self.config
        }
        return {group: keys for group, keys in shown.items() if keys}

    def require_planned_files(self, groups: Iterable[str]) -> None:
        """The job is named by its input files as they were when the command started."""
        for group in groups:
            node = self.nodes.get(group, {})
            for key in node.get("files", []):
                if isinstance(node[key], str):
                    path = Path(node[key])
                    require(
                        path.is_file() and file_name(path) == self.config[group][key],
                        f"{path} has changed since this command started. Run it again.",
                    )


def file_name(path: Path) -> str:
    """An input file as a record shows it."""
    return f"{path.name}@{file_digest(path)[:12]}"


@dataclass
class Report:
    """What a job tells the summary. The scores themselves are read from its records."""

    records: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    refused: bool = False  # The error is the user's to fix, and no fault of a method.
