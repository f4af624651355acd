"""The last lines that a command prints."""

import os
import sys
from pathlib import Path

from rege_bench.papers.published import published_score
from rege_bench.runs.job import Job, Report
from rege_bench.runs.records import Result, pool, read_runs


def short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def result_of(job: Job) -> Result | None:
    result = pool(read_runs(job.run.results_dir, job.config)).get(job.key)
    return result.only(job.run.seeds) if result else None


def score_line(result: Result, metric: str) -> str:
    runs = len(result.values(metric))
    spread = f" ± {result.std(metric):.3f} ({runs} seeds)" if runs > 1 else " (1 seed)"
    line = f"{metric} {result.mean(metric):.3f}{spread}"
    if score := published_score(result, metric):
        line += f"; published: {score}"
    return line


def progress_line(job: Job, report: Report) -> str:
    if report.errors:
        return f"{job.name}: {'REFUSED' if report.refused else 'FAILED'}: {report.errors[0]}"
    result = result_of(job)
    if not (result and result.runs and result.test_metrics()):
        return f"{job.name}: done"
    metric = result.test_metrics()[0]
    line = f"{job.name}: {score_line(result, metric)}"
    # Settings are chosen on validation, so a sweep shows that score too.
    if result.values(validation := f"validation_{metric}"):
        line += f"; validation {result.mean(validation):.3f}"
    return line


def print_job(job: Job, report: Report | None) -> None:
    for line in describe_job(job, report):
        print(line)
    if report and report.errors:
        print(f"Error: {report.errors[0]}", file=sys.stderr)


def describe_job(job: Job, report: Report | None) -> list[str]:
    """A single job in full. With no report, it was finished already."""
    result = result_of(job)
    if result is None or not result.runs or (report and not report.records):
        return []
    record = result.record
    lines = [job.name, "  graph: {nodes:,} nodes, {edges:,} edges".format(**record["graph"])]
    lines += [f"    {note}" for note in record["notes"]]
    if record["flips"].get("added") or record["flips"].get("removed"):
        lines.append(
            "  flips: {added:,} added, {removed:,} removed; {touching_training:.0%} touch a"
            " training node".format(**record["flips"])
        )
    if len(tried := record["flips"].get("tried", {})) > 1:
        lines.append(f"    The most harmful of {len(tried)} tries was {record['flips']['winner']}.")
    for key in job.nodes["task"].get("outputs", []) if report else []:
        if isinstance(path := job.nodes["task"][key], str):
            lines.append(f"  {key}: {short(Path(path))}")
    if result.set_aside:
        lines.append(
            f"  Seeds {result.set_aside} met other flips or another device, and are set aside."
        )
    shown = [name for name in record["metrics"] if not name.startswith(("leaky_", "validation_"))]
    scores = [score_line(result, metric) for metric in shown]
    lines += [f"  {line}" for line in record["details"][0].get("verdict", scores)]
    if report is None:
        return [
            *lines,
            (
                f"  from the records in {short(job.run.results_dir / 'runs')} (rerun=true computes"
                " them again)"
            ),
        ]
    return [*lines, *(f"  record: {short(path)}" for path in report.records)]


def describe_sweep(jobs: list[Job], launched: list[tuple[Job, Report]]) -> list[str]:
    failed = [(job, report) for job, report in launched if report.errors]
    lines = []
    if len(launched) < len(jobs) <= 24:  # The others printed their line as they finished.
        ran = {id(job) for job, _ in launched}
        lines = [f"[done] {progress_line(job, Report())}" for job in jobs if id(job) not in ran]
    lines.append(
        f"{len(jobs)} job{'s' * (len(jobs) != 1)}: {len(launched) - len(failed)} ran, "
        f"{len(jobs) - len(launched)} were finished already, {len(failed)} failed."
    )
    lines += [f"  {progress_line(job, report)}" for job, report in failed]
    folder = short(jobs[0].run.results_dir / "runs")
    return [*lines, f"Records are in {folder}. `make tables` or `rege-bench tables` reads them."]
