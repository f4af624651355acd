"""Records: JSON files that are written once, and pooled by configuration when read."""

import json
import logging
import statistics
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rege_bench.errors import require
from rege_bench.runs.identity import key_of
from rege_bench.storage import REFERENCE, atomically

FORMAT = 1
FIELDS = {
    "status", "config", "changed", "seeds", "metrics", "details", "fingerprints", "graph", "flips",
    "notes", "seconds", "cpu_seconds", "key", "code", "created",
}  # fmt: skip
Record = dict[str, Any]
log = logging.getLogger(__name__)


def now(after: str = "") -> str:
    """The time, but later than `after`, which may come from a machine whose clock runs fast."""
    moment = datetime.now(UTC)
    if after:
        moment = max(moment, datetime.fromisoformat(after) + timedelta(microseconds=1))
    return moment.isoformat(timespec="microseconds")


def file_stem(config: dict[str, Any]) -> str:
    """The names of the options, with which a record's file name starts."""
    options = [node["name"] for node in config.values() if isinstance(node, dict)]
    return "-".join("".join(c if c.isalnum() else "_" for c in name) for name in options)[:120]


def write(record: Record, folder: Path) -> Path:
    path = folder / f"{file_stem(record['config'])}-{record['key']}-{uuid.uuid4().hex[:8]}.json"
    with atomically(path) as scratch:
        scratch.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    return path


def _parsed(text: str | bytes, origin: Path) -> Record | None:
    try:
        record: Record = json.loads(text)
        newer = record["format"] > FORMAT
        whole = newer or (
            record.keys() >= FIELDS
            and all(len(values) == len(record["seeds"]) for values in record["metrics"].values())
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        newer, whole = False, False
    require(not newer, f"{origin} comes from a later release of rege_bench. Upgrade to read it.")
    if not whole:
        log.warning("Skipped %s, which is not a whole record.", origin)
        return None
    return record


def read_runs(results_dir: Path, like: dict[str, Any] | None = None) -> list[Record]:
    """The user's records, or only those with the same options as the config `like`."""
    records = []
    for path in sorted((results_dir / "runs").rglob(f"{file_stem(like or {})}*.json")):
        try:
            records.append(_parsed(path.read_bytes(), path))
        except FileNotFoundError:  # A running job has just merged its seeds into one record.
            continue
    return [record for record in records if record]


def read_reference(folder: Path = REFERENCE) -> list[Record]:
    lines = (
        (line, path)
        for path in sorted(folder.glob("*.jsonl"))
        for line in path.read_bytes().splitlines()
    )
    return [record for line in lines if (record := _parsed(*line))]


def key_of_record(record: Record) -> str:
    """The `key` that a record holds follows the rule of its own release, so it is not used."""
    return key_of(record["config"], record["changed"])


@dataclass(frozen=True)
class Result:
    """One configuration's seeds. `runs` maps a seed to its record and its place in that record.

    `set_aside` are the seeds that exist only for other flips or from another device. `has_history`
    says whether any code ever finished a seed of it.
    """

    record: Record
    runs: dict[int, tuple[Record, int]]
    failed: list[int]
    set_aside: list[int] = field(default_factory=list)
    has_history: bool = True

    @property
    def device(self) -> str:
        return str(self.record.get("device", "cpu"))

    @property
    def graph(self) -> str:
        """What all methods on one problem should share. Flips aimed at the method are left out."""
        shared = {k: v for k, v in self.record["fingerprints"].items() if k != "aimed_flips"}
        return json.dumps(shared, sort_keys=True)

    @property
    def config(self) -> dict[str, Any]:
        return dict(self.record["config"])

    def option(self, group: str) -> str | None:
        node = self.record["config"].get(group)
        return node["name"] if node else None

    def values(self, metric: str) -> list[float]:
        runs = self.runs.values()
        return [record["metrics"][metric][k] for record, k in runs if metric in record["metrics"]]

    def by_seed(self, metric: str) -> dict[int, float]:
        return dict(zip(self.runs, self.values(metric), strict=False))

    def test_metrics(self) -> list[str]:
        """The metrics that a table may show, the main one first."""
        others = "validation_", "leaky_", "untrained_"
        return [name for name in self.record["metrics"] if not name.startswith(others)]

    def details(self) -> list[dict[str, Any]]:
        return [record["details"][k] for record, k in self.runs.values()]

    def mean(self, metric: str) -> float:
        return statistics.fmean(self.values(metric))

    def std(self, metric: str) -> float:
        """With divisor N, as in the papers."""
        return statistics.pstdev(self.values(metric))

    def cpu_seconds_a_seed(self) -> float:
        return statistics.fmean(
            record["cpu_seconds"]["fit"] / len(record["seeds"]) for record, _ in self.runs.values()
        )

    def only(self, seeds: Iterable[int]) -> "Result":
        wanted = set(seeds)
        runs = {seed: run for seed, run in self.runs.items() if seed in wanted}
        failed, set_aside = (
            [s for s in part if s in wanted] for part in (self.failed, self.set_aside)
        )
        return replace(self, runs=runs, failed=failed, set_aside=set_aside)


def poolable(first: Record, second: Record) -> bool:
    """Whether two records of one configuration share their code, graph, split, flips and device."""
    return all(first.get(name) == second.get(name) for name in ("code", "fingerprints", "device"))


def pool(records: Iterable[Record]) -> dict[str, Result]:
    """The newest result of each seed, by configuration.

    Only the newest code counts, even if it failed at every seed. Among its records, only those
    that can be pooled with the newest count. A seed has failed if none of them finished it.
    """
    by_key = defaultdict(list)
    for record in sorted(records, key=lambda record: str(record["created"])):
        by_key[key_of_record(record)].append(record)
    return {key: _pooled(history) for key, history in by_key.items()}


def _pooled(history: list[Record]) -> Result:
    current = [record for record in history if record["code"] == history[-1]["code"]]
    newest = ([record for record in current if record["status"] == "ok"] or current)[-1]
    runs: dict[int, tuple[Record, int]] = {}
    failed, set_aside = set(), set()
    for record in current:
        if record["status"] != "ok":
            failed.update(record["seeds"])
        elif poolable(record, newest):
            runs.update({seed: (record, k) for k, seed in enumerate(record["seeds"])})
        else:
            set_aside.update(record["seeds"])
    return Result(
        newest,
        dict(sorted(runs.items())),
        sorted(failed - runs.keys()),
        sorted(set_aside - runs.keys()),
        has_history=any(record["status"] == "ok" for record in history),
    )
