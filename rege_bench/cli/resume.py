"""Which seeds of which jobs still have to run."""

from collections import defaultdict

from rege_bench.runs.job import Job
from rege_bench.runs.records import Record, key_of_record, pool, read_runs


def unfinished(jobs: list[Job]) -> list[tuple[Job, list[int]]]:
    """Work from other code counts as unfinished, unless `keep_earlier_code` is set.

    Even then a cell never mixes two versions: one that earlier code left short starts afresh.
    """
    known: dict[tuple[object, str], list[Record]] = defaultdict(list)
    for folder in {job.run.results_dir for job in jobs}:
        for record in read_runs(folder, jobs[0].config if len(jobs) == 1 else None):
            known[folder, key_of_record(record)].append(record)
    work = []
    for job in jobs:
        records = known[job.run.results_dir, job.key]
        if job.run.rerun or job.nodes["task"].get("outputs"):
            records = []
        if job.run.keep_earlier_code and not _missing(job, records):
            continue
        # Tables show the newest code's records, so those must be this code's.
        newest = pool(records).get(job.key)
        current = newest is not None and newest.record["code"] == job.code
        if seeds := _missing(job, records if current else []):
            work.append((job, seeds))
    return work


def _missing(job: Job, records: list[Record]) -> list[int]:
    result = pool(records).get(job.key)
    return [seed for seed in job.run.seeds if result is None or seed not in result.runs]
