"""Which jobs still have work, judged without loading a graph."""

from collections import defaultdict
from functools import cache

from rege_bench.fingerprints import code_digest
from rege_bench.reporting.catalogue import place_of
from rege_bench.runs import records
from rege_bench.runs.identity import code_names
from rege_bench.runs.job import Job


class Progress:
    """What the results folders hold for some jobs."""

    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = jobs
        self._results = {
            folder: records.pool(
                records.read_runs(folder, jobs[0].config if len(jobs) == 1 else None)
            )
            for folder in {job.run.results_dir for job in jobs}
        }
        self._code_digest = cache(code_digest)

    def results(self) -> list[records.Result]:
        return [result for results in self._results.values() for result in results.values()]

    def result(self, job: Job) -> records.Result:
        return self._results[job.run.results_dir][job.key]

    def missing(self, job: Job) -> list[int]:
        """Seeds from other code count as missing, unless `keep_earlier_code` is set.

        Even then a cell never mixes two versions: one that earlier code left short starts afresh.
        """
        result = self._results[job.run.results_dir].get(job.key)
        if result is None or job.starts_afresh or job.run.device not in ("auto", result.device):
            return job.run.seeds
        missing = [seed for seed in job.run.seeds if seed not in result.runs]
        current = result.record["code"] == self._code_digest(*code_names(job.config))
        # The winner of a search may have run before, but without a word of the search.
        current = current and job.tuning in (None, result.record.get("tuning"))
        return missing if current or (job.run.keep_earlier_code and not missing) else job.run.seeds

    def restate_finished(self) -> None:
        """Make the tables show what the command shows.

        A cell's place in a table goes to its newest record. That may be a trial with a default
        that has since been changed back, so the finished job's record is then written again.
        """
        newest: dict[object, str] = defaultdict(str)
        for folder, results in self._results.items():
            for result in results.values():
                place = folder, place_of(result)
                newest[place] = max(newest[place], result.record["created"])
        for job in self._jobs:
            if not self.missing(job):
                folder = job.run.results_dir
                result = self.result(job)
                if result.record["created"] < (rival := newest[folder, place_of(result)]):
                    records.write({**result.record, "created": records.now(rival)}, folder / "runs")
