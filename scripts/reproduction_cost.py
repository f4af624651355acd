"""Estimate the core-hours of both papers' tables and figures, from a sample of cells.

Usage: python scripts/reproduction_cost.py [SEED]
One cell is drawn for each method and, for the autoencoders, each graph. Its time a seed, over the
reference's for that cell, scales the reference's times for the rest of its group.
"""

import contextlib
import io
import os
import random
import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import torch

from rege_bench.cli.options import HydraOptions
from rege_bench.cli.plan import plan
from rege_bench.reporting.catalogue import cell_of
from rege_bench.runs.build import build
from rege_bench.runs.estimate import Estimates
from rege_bench.runs.records import pool, read_reference, read_runs
from rege_bench.runs.runner import run_job

PAPERS = r"(rege|gae)_(table|figure)"
SAMPLE_SECONDS = 20  # A sampled cell runs as many of its seeds as took the reference this long.

if __name__ == "__main__":
    torch.set_num_threads(1)
    draw = random.Random(int(sys.argv[1]) if sys.argv[1:] else 0)
    reference = pool(read_reference())
    papers = [name for name in HydraOptions().names("experiment") if re.match(PAPERS, name)]
    jobs = plan([f"experiment={','.join(papers)}", "logger=none"], HydraOptions(), sweep=True)
    groups = defaultdict(list)
    for job in (job for job in jobs if job.key in reference):
        cell = cell_of(reference[job.key])
        groups[cell.method, "" if cell.attack else cell.dataset].append(job)

    total = Estimates([], reference.values()).attacks(job.config for job in jobs)
    print("| Method | Core-hours by the reference | Core-hours now |\n|---|---|---|")
    for (method, graph), members in groups.items():
        before = sum(reference[j.key].cpu_seconds_a_seed() * j.run.runs for j in members)
        job = draw.choice([j for j in members if "defense.schedule" not in j.changed])
        recorded = reference[job.key].cpu_seconds_a_seed()
        runs = min(job.run.runs, max(1, int(SAMPLE_SECONDS / recorded))) if not graph else 1
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
            os.environ["REGE_BENCH_CACHE"] = scratch
            if "source" in job.nodes.get("attack", {}):
                job.nodes["attack"]["source"] = "reference"
            run = job.run.model_copy(update={"runs": runs, "results_dir": Path(scratch)})
            run_job(replace(job, run=run), build, "")
            (result,) = pool(read_runs(Path(scratch))).values()
        now = before * result.cpu_seconds_a_seed() / recorded
        total += now
        print(f"| {method} {graph} | {before / 3600:.2f} | {now / 3600:.2f} |", flush=True)
    print(f"With the attacks as the reference timed them: {total / 3600:.1f} core-hours.")
