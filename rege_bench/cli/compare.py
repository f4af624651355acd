"""`compare`: from a sweep's overrides to a table, paired tests and curves for a paper."""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from rege_bench.cli import execute, summary
from rege_bench.cli.options import HydraOptions
from rege_bench.cli.plan import own_settings, parse, plan
from rege_bench.cli.resume import Progress
from rege_bench.errors import require
from rege_bench.reporting import formats
from rege_bench.reporting.catalogue import Catalogue, Found, cell_of, departures, problem_of
from rege_bench.reporting.comparison import Comparison, Entry, keys_of
from rege_bench.reporting.curves import curves_pdf
from rege_bench.reporting.names import Names
from rege_bench.reporting.significance import paired_tests
from rege_bench.runs.identity import key_of, settings_of
from rege_bench.runs.job import GROUPS, Job
from rege_bench.runs.records import Result, pool, read_reference, read_runs
from rege_bench.runs.resolve import assign
from rege_bench.settings import Settings

MANIFEST = ".compare.json"
FILES = [f"{stem}.{kind}" for stem in ("table", "significance") for kind in ("tex", "md", "csv")]
FILES.append("curves.pdf")


class Layout(Settings):
    """The settings of `compare` itself. docs/compare.md explains each."""

    output: Path = Path("out")
    overwrite: bool = False
    focus: str | None = None
    rows: list[str] = []  # noqa: RUF012  (pydantic copies it)
    columns: list[str] = []  # noqa: RUF012
    mean_over: list[str] = []  # noqa: RUF012
    metric: str | None = None
    clean: bool = False
    worst: bool = False


def _as_result(job: Job) -> Result:
    """A job that has not run, in the form that tables read."""
    return Result({"config": job.config, "changed": job.changed, "display": job.display}, {}, [])


def _with_source(job: Job, source: str) -> Job:
    if "source" not in job.config.get("attack", {}):
        return job
    nodes, config = (json.loads(json.dumps(part)) for part in (job.nodes, job.config))
    for part in (nodes, config):
        assign(part, "attack.source", source)
    changed = {key: value for key, value in job.changed.items() if key != "attack.source"}
    changed |= {} if source == "compute" else {"attack.source": source}
    return replace(job, nodes=nodes, config=config, changed=dict(sorted(changed.items())))


def _problem_key(result: Result) -> str:
    problem = {group: result.config.get(group, {}) for group in ("task", "dataset", "attack")}
    return key_of({**problem, "attack": {**problem["attack"], "source": None}}, {})


def choose_sources(jobs: list[Job], typed: set[str]) -> list[Job | Result]:
    """For each job: a reference result that can stand for it, or else the job that gives it.

    A problem that the user's own records cover whole stays on their flips. Any other problem that
    the reference knows moves to the committed flips, so that its rows can stand beside new ones.
    """
    reference = pool(read_reference())
    committed = {_problem_key(result): result.graph for result in reference.values()}
    progress = Progress(jobs)
    problems = defaultdict(list)
    for job in jobs:
        problems[problem_of(_as_result(job))].append(job)

    def source_of(job: Job) -> Job | Result:
        siblings = problems[problem_of(_as_result(job))]
        graph = committed.get(_problem_key(_as_result(job)))
        mine = {None if progress.missing(j) else progress.result(j).graph for j in siblings}
        forced = (
            "attack.source" in typed and job.config.get("attack", {}).get("source") == "compute"
        )
        if graph is None or forced or job.run.rerun or (len(mine) == 1 and None not in mine):
            return job
        variants = [_with_source(job, source) for source in ("reference", "compute")]
        for variant in variants:
            if not progress.missing(variant) and progress.result(variant).graph == graph:
                return variant
        for variant in [] if job.starts_afresh else variants:
            result = (
                reference[variant.key].only(job.run.seeds) if variant.key in reference else None
            )
            enough = job.run.runs if "runs" in typed else 1
            if result and len(result.runs) >= enough and result.graph == graph:
                return result
        return variants[0]

    return [source_of(job) for job in jobs]


def _keys(job: Job, swept: list[str]) -> dict[str, Any]:
    """A swept setting is shown with its value even where that is the default."""
    result, settings = _as_result(job), settings_of(job.config)
    values = {key: settings[key] for key in swept if key in settings and key != "attack.source"}
    if "defense" in job.config:
        values |= {
            key: result.option(key)
            for key in ("model", "training")
            if key in swept and key in job.config
        }
    return keys_of(cell_of(result), {**values, **departures(result)})


def _focus_row(comparison: Comparison, focus: str | None) -> str:
    """By an option's name, a row's label, or a swept value. By default, the first row."""
    if focus is None:
        return comparison.rows[0]

    def names_it(entry: Entry) -> bool:
        values = {key: entry.keys[key] for key in comparison.row_keys if key in entry.keys}
        words = [w for key, value in values.items() for w in (str(value), f"{key}={value}")]
        return focus in (*words, *str(values.get("defense", "")).split("/"))

    rows = [row for row in comparison.rows if row == focus] or list(
        dict.fromkeys(comparison.row_of(entry) for entry in comparison.entries if names_it(entry))
    )
    listed = "; ".join(rows or comparison.rows)
    require(len(rows) == 1, f"focus={focus} must name one row. Give one of these labels: {listed}.")
    return rows[0]


def _require_ours(layout: Layout) -> None:
    """Files that an earlier `compare` wrote are replaced, unless they were edited since."""
    folder = layout.output
    require(
        folder.is_dir() or not folder.exists(), f"{folder} is a file, and output must be a folder."
    )
    ours = (folder / MANIFEST).read_text() if (folder / MANIFEST).is_file() else ""
    present = [folder / name for name in FILES if (folder / name).is_file()]
    foreign = [path.name for path in present if _hash(path.read_bytes()) not in ours]
    require(
        layout.overwrite or not foreign,
        f"{folder} holds {', '.join(foreign)}, which `compare` did not leave so. Choose another"
        " output, or set overwrite=true.",
    )


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def compare(arguments: list[str], options: HydraOptions, launcher: list[str] | None) -> int:
    layout, overrides = own_settings(arguments, Layout)
    layout = layout.model_copy(update={"output": layout.output.expanduser()})
    jobs = plan(overrides, options, sweep=True, also_clean=layout.clean)
    for job in jobs:
        require(
            "output" not in job.nodes["task"],
            f"task={job.config['task']['name']} has no scores to compare.",
        )
    typed = parse(overrides)
    swept = [key for key, axis in typed.items() if len(axis) > 1]
    for key in swept:
        require(
            key.partition(".")[0] in (*GROUPS, "experiment"), f"`compare` takes one value of {key}."
        )
    names = Names(_as_result(job).record for job in jobs)

    def comparison_of(found: list[Found | None]) -> Comparison:
        measured = {
            cell_of(f.result)[:2]: f.result.test_metrics() for f in found if f and f.result.runs
        }
        entries = []
        for job, one in zip(jobs, found, strict=True):
            metrics = measured.get(cell_of(_as_result(job))[:2], [layout.metric or "accuracy"])
            known = [*metrics, *(one.result.record["metrics"] if one else [])]
            require(
                layout.metric in (None, *known) or not (one and one.result.runs),
                f"There is no metric={layout.metric}. These runs have {', '.join(metrics)}.",
            )
            entries.append(Entry(_keys(job, swept), one, layout.metric or metrics[0]))
        return Comparison(entries, names, layout.rows, layout.columns, layout.mean_over)

    # Mistakes in the layout are found before anything runs.
    _focus_row(comparison_of([None] * len(jobs)), layout.focus)
    _require_ours(layout)
    sources = choose_sources(jobs, set(typed))
    own_jobs = [source for source in sources if isinstance(source, Job)]
    print(f"{len(jobs) - len(own_jobs)} of {len(jobs)} cells come from the reference.")
    if jobs[0].run.dry_run:
        execute.list_missing(own_jobs)
        return 0
    launched = execute.execute(own_jobs, options, launcher)

    catalogue = Catalogue(read_runs(jobs[0].run.results_dir), read_reference())
    catalogue.names = names
    progress = Progress(own_jobs)
    refused = {job.key for job, report in launched if report.refused}

    def found_for(source: Job | Result) -> Found | None:
        if isinstance(source, Result):
            return catalogue.found(source, own=False)
        if source.key in refused:
            return None
        return catalogue.found(progress.result(source).only(source.run.seeds), own=True)

    _write(comparison_of(list(map(found_for, sources))), layout)
    for job, report in launched:
        if report.errors:
            print(summary.progress_line(job, report))
    return execute.exit_code(launched)


def _write(comparison: Comparison, layout: Layout) -> None:
    focus = _focus_row(comparison, layout.focus)
    table = comparison.table("table", worst=layout.worst)
    files = formats.files_of(table) | formats.files_of(paired_tests(comparison, focus))
    if pdf := curves_pdf(comparison, focus):
        files["curves.pdf"] = pdf
    else:
        (layout.output / "curves.pdf").unlink(missing_ok=True)
    hashes = {name: _hash(content) for name, content in files.items()}
    for name, content in {**files, MANIFEST: json.dumps(hashes, indent=1).encode()}.items():
        formats.write_if_changed(layout.output / name, content)
    print(f"\n{formats.plain_text(table)}\n\n{table.full_caption()}\n")
    print(f"Wrote {', '.join(files)} to {summary.short(layout.output.absolute())}.")
