"""One configuration to run, as plain data that travels to any launcher's worker."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from rege_bench.fingerprints import code_digest
from rege_bench.runs.identity import key_of
from rege_bench.settings import Seed, Settings

GROUPS = ("task", "dataset", "attack", "defense", "model", "training")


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

    `changed` lists the settings that differ from the defaults, by their keys.
    """

    nodes: dict[str, Any]
    config: dict[str, Any]
    changed: dict[str, Any]
    run: RunSettings
    name: str

    @cached_property
    def key(self) -> str:
        return key_of(self.config, self.changed)

    @cached_property
    def code(self) -> str:
        return code_digest(*sorted(set(_targets(self.config))))


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from [value] if key == "_target_" else _targets(value)
    elif isinstance(node, list):
        for value in node:
            yield from _targets(value)


@dataclass
class Report:
    """What a job tells the summary. The scores themselves are read from its records."""

    records: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
