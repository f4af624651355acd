"""One job: load, attack, fit, score and record."""

import json
import logging
import math
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import torch

from rege_bench.compute import on_device, progress
from rege_bench.errors import RegeError
from rege_bench.runs import provenance, records
from rege_bench.runs.identity import METHOD_GROUPS
from rege_bench.runs.job import Job, Report
from rege_bench.runs.loggers import Logger
from rege_bench.storage import cache_folder
from rege_bench.tasks.base import Conditions, GroupTrial, Outcome, Task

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
    newest: str = ""  # When the newest earlier record of this job was made.

    def missing_seeds(self) -> list[int]:
        """Only now is it known which earlier records met the same flips on the same device."""
        job, here = self.job, self.record([])
        earlier = records.read_runs(job.run.results_dir, job.config)
        self.newest = max((record["created"] for record in earlier), default="")
        usable = (r for r in earlier if r["status"] == "ok" and records.poolable(r, here))
        result = None if job.starts_afresh else records.pool(usable).get(job.key)
        missing = [seed for seed in job.run.seeds if result is None or seed not in result.runs]
        if result and not missing:  # Other records had hidden these, and now give way.
            restated = {**result.record, "created": records.now(self.newest)}
            restated |= {"tuning": job.tuning} if job.tuning else {}
            self.report.records.append(self.save(restated))
        return missing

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
            "method_code": self.job.method_code,
            "display": self.job.display,
            **({"tuning": self.job.tuning} if self.job.tuning else {}),
            "created": records.now(self.newest),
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
        message = f"{type(error).__name__}: {error}"
        record = self.record(seeds, "failed")
        record["error"] = provenance.without_paths(message)
        record["traceback"] = provenance.without_paths("".join(traceback.format_exception(error)))
        try:
            path = records.write(record, self.job.run.results_dir / "runs")
            message += f" (traceback in {path})"
        except RegeError as unwritable:
            log.debug("No record of the failure: %s", unwritable)
        self.report.errors.append(message)

    def fit(self, trial: GroupTrial, seeds: list[int]) -> None:
        """If a group fails, its seeds run alone, so that only the faulty one is lost."""
        start, cpu_start = time.perf_counter(), time.process_time()
        try:
            for seed, outcome in trial.run(seeds):
                self.keep(
                    seed, outcome, time.perf_counter() - start, time.process_time() - cpu_start
                )
                start, cpu_start = time.perf_counter(), time.process_time()
        except RegeError:  # The user's to fix, and the same for every seed.
            raise
        except Exception as error:
            if len(seeds) == 1:
                return self.fail(seeds, error)
            for seed in seeds:
                if seed not in self.finished:
                    self.fit(trial, [seed])

    def keep(self, seed: int, outcome: Outcome, seconds: float, cpu_seconds: float) -> None:
        if self.job.validation_only:
            scores = {k: v for k, v in outcome.metrics.items() if k.startswith("validation_")}
            outcome = replace(outcome, metrics=scores)
        self.job.require_planned_files(METHOD_GROUPS)
        if not all(map(math.isfinite, outcome.metrics.values())):
            raise FloatingPointError(f"A score is not a number: {outcome.metrics}")
        json.dumps(outcome.details, allow_nan=False)
        self.finished[seed] = _Finished(outcome, seconds, cpu_seconds)
        self.report.records.append(self.save(self.record([seed])))

    def merge(self) -> records.Record:
        """Each seed was saved as it finished. One record of them all takes their place."""
        record, singles = self.record(sorted(self.finished)), self.report.records
        if len(singles) > 1:
            self.report.records = [self.save(record)]
            for single in singles:
                single.unlink(missing_ok=True)
        return record


def run_job(job: Job, build: Callable[[Job], tuple[Task, Logger]], sweep: str) -> Report:
    """Run the seeds that a job lacks. A refusal is reported, and a failure recorded as well."""
    run, seeds = _Run(job), job.run.seeds
    try:
        job.require_planned_files(job.config)
        task, logger = build(job)
        with on_device(job.run.device) as run.device:
            cpu_start = time.process_time()
            trial = GroupTrial.of(task.prepare(run.conditions))
            run.cpu_to_prepare = time.process_time() - cpu_start
            job.require_planned_files(job.config)
            seeds = run.missing_seeds()
            for start in progress(range(0, len(seeds), trial.size), "seeds"):
                run.fit(trial, seeds[start : start + trial.size])
        if not run.finished:
            return run.report
        record = run.merge()
    except RegeError as refusal:
        run.report.refused = not run.report.errors
        run.report.errors.append(str(refusal))
        return run.report
    except Exception as error:
        run.fail([seed for seed in seeds if seed not in run.finished], error)
        return run.report
    outcomes = [seed.outcome for seed in run.finished.values()]
    try:
        logger.log(record, outcomes, job.name, sweep, job.run.results_dir)
    except Exception as error:
        log.warning("The logger failed, but the record is safe: %s", error)
    return run.report
