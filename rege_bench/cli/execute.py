"""Bringing some jobs to their end, for a run, a sweep, `compare` or `tune`."""

import tempfile
from pathlib import Path

from rege_bench.cli import launch
from rege_bench.cli.options import HydraOptions
from rege_bench.cli.resume import Progress
from rege_bench.errors import RegeError
from rege_bench.runs.build import build
from rege_bench.runs.estimate import Estimates, in_words
from rege_bench.runs.job import Job, Report
from rege_bench.runs.records import pool, read_reference

Launched = list[tuple[Job, Report]]


def execute(jobs: list[Job], options: HydraOptions, launcher: list[str] | None) -> Launched:
    """Run what is missing, and return the jobs that ran with their reports."""
    progress = Progress(jobs)
    work = [job for job in jobs if progress.missing(job)]
    for folder in {job.run.results_dir / "runs" for job in work}:
        require_writable(folder)
    # A bad setting stops the sweep before it starts.
    for logger in {build(job)[1] for job in work}:
        logger.check()
    progress.restate_finished()
    return list(zip(work, launch.launch(work, options, launcher), strict=True))


def list_missing(jobs: list[Job]) -> None:
    progress = Progress(jobs)
    work = [(job, seeds) for job in jobs if (seeds := progress.missing(job))]
    estimates = Estimates(progress.results(), pool(read_reference()).values())
    total, unknown = estimates.attacks(job.config for job, _ in work), 0
    for job, seeds in work:
        line = f"{job.name}: {len(seeds)} of {job.run.runs} seeds missing"
        if (seconds := estimates.a_seed(job.config)) is None:
            unknown += 1
        else:
            total += seconds * len(seeds)
            line += f", about {in_words(seconds * len(seeds))}"
        print(line)
    print(f"{len(work)} of {len(jobs)} jobs have work left.")
    if unknown < len(work):
        rest = f", and {unknown} job{'s' * (unknown > 1)} unlike any record" if unknown else ""
        print(f"About {in_words(total)} of one core{rest}.")


def exit_code(launched: Launched) -> int:
    """1 if a method failed, and else 2 if a job was refused."""
    return min((2 if report.refused else 1 for _, report in launched if report.errors), default=0)


def require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        raise RegeError(
            f"Cannot write to {folder}: {error.strerror}. Set results_dir=DIR."
        ) from error
