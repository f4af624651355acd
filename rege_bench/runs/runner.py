"""One job: load, attack, fit, score and record."""

import json
import logging
import math
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from rege_bench.compute import on_device, progress
from rege_bench.errors import RegeError
from rege_bench.runs import provenance, records
from rege_bench.runs.job import Job, Report
from rege_bench.runs.loggers import Logger
from rege_bench.storage import cache_folder
from rege_bench.tasks.base import Conditions, Outcome, Task, Trial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Finished:
    outcome: Outcome
    seconds: float
    cpu_seconds: float


@dataclass
class _Run:
    job: Job
    device: str = "cpu"
    conditions: Conditions = field(default_factory=Conditions)
    report: Report = field(default_factory=Report)
    finished: dict[int, _Finished] = field(default_factory=dict)
    cpu_to_prepare: float = 0.0

    def record(self, seeds: list[int], status: str = "ok") -> records.Record:
        finished = [self.finished[seed] for seed in seeds if status == "ok"]
        outcomes = [seed.outcome for seed in finished]
        names = outcomes[0].metrics if outcomes else {}
        fit = round(sum(seed.seconds for seed in finished), 3)
        return {
            "format": records.FORMAT,
            "status": status,
            "config": self.job.config,
            "changed": self.job.changed,
            "seeds": seeds,
            "metrics": {name: [outcome.metrics[name] for outcome in outcomes] for name in names},
            "details": [outcome.details for outcome in outcomes],
            **asdict(self.conditions),
            "seconds": {**self.conditions.seconds, "fit": fit},
            "cpu_seconds": {
                "prepare": round(self.cpu_to_prepare, 3),
                "fit": round(sum(seed.cpu_seconds for seed in finished), 3),
            },
            "key": self.job.key,
            "code": self.job.code,
            "created": records.now(),
            "device": self.device,
            "threads": torch.get_num_threads(),
            "versions": provenance.versions(),
            "commit": provenance.commit(),
        }

    def save(self, record: records.Record) -> Path:
        try:
            return records.write(record, self.job.run.results_dir / "runs")
        except RegeError as error:
            try:
                place = (
                    f"It is kept as {records.write(record, cache_folder() / 'unsaved')}; copy it"
                    " over."
                )
            except RegeError:
                place = f"Seeds {record['seeds']} scored {json.dumps(record['metrics'])}."
            raise RegeError(f"{error} {place}") from error

    def fail(self, seeds: list[int], error: Exception) -> None:
        message = str(error) if isinstance(error, RegeError) else f"{type(error).__name__}: {error}"
        record = self.record(seeds, "failed")
        record["error"] = provenance.without_paths(message)
        record["traceback"] = provenance.without_paths("".join(traceback.format_exception(error)))
        try:
            path = records.write(record, self.job.run.results_dir / "runs")
            message += "" if isinstance(error, RegeError) else f" (traceback in {path})"
        except RegeError as unwritable:
            log.debug("No record of the failure: %s", unwritable)
        self.report.errors.append(message)

    def fit(self, trial: Trial, seed: int) -> None:
        start, cpu_start = time.perf_counter(), time.process_time()
        outcome = trial(seed)
        if not all(map(math.isfinite, outcome.metrics.values())):
            raise FloatingPointError(f"A score is not a number: {outcome.metrics}")
        json.dumps(outcome.details, allow_nan=False)
        self.finished[seed] = _Finished(
            outcome, time.perf_counter() - start, time.process_time() - cpu_start
        )
        self.report.records.append(self.save(self.record([seed])))

    def merge(self) -> records.Record:
        """Each seed was saved as it finished. One record of them all takes their place."""
        record, singles = self.record(list(self.finished)), self.report.records
        if len(singles) > 1:
            self.report.records = [self.save(record)]
            for single in singles:
                single.unlink(missing_ok=True)
        return record


def run_job(
    job: Job, seeds: list[int], build: Callable[[Job], tuple[Task, Logger]], sweep: str
) -> Report:
    """Run some seeds of a job. A failure is recorded and reported, and never raised."""
    run = _Run(job)
    try:
        task, logger = build(job)
        with on_device(job.run.device) as run.device:
            cpu_start = time.process_time()
            trial = task.prepare(run.conditions)
            run.cpu_to_prepare = time.process_time() - cpu_start
            for seed in progress(seeds, "seeds"):
                try:
                    run.fit(trial, seed)
                except RegeError:  # The user's to fix, and the same for every seed.
                    raise
                except Exception as error:
                    run.fail([seed], error)
        if not run.finished:
            return run.report
        record = run.merge()
    except Exception as error:
        run.fail([seed for seed in seeds if seed not in run.finished], error)
        return run.report
    outcomes = [seed.outcome for seed in run.finished.values()]
    try:
        logger.log(record, outcomes, job.name, sweep, job.run.results_dir)
    except Exception as error:
        log.warning("The logger failed, but the record is safe: %s", error)
    return run.report
