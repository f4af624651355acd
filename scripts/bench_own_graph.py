"""Whole `task=embed` commands, with all their outputs and an empty cache. Prints Markdown rows.

Usage: python scripts/bench_own_graph.py [cora pubmed dblp million]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from rege_bench.data.download import fetch
from rege_bench.storage import cache_folder

ROOT = Path(__file__).resolve().parents[1]
DBLP = "GiulioRossetti/cdlib_datasets/networks/dblp.csv.gz"
CASES = {  # The graph, its overrides, and the number of threads.
    "cora": ("Cora", ["dataset=cora"], 1),
    "pubmed": ("PubMed", ["dataset=pubmed"], 1),
    "dblp": ("com-DBLP, without labels", ["dataset=files"], 2),
    "million": (
        "Generated: a million nodes, ten million edges",
        ["dataset=synthetic", "dataset.nodes=1000000", "dataset.degree=20"],
        2,
    ),
}


def row(case: str) -> str:
    name, overrides, threads = CASES[case]
    if case == "dblp":
        overrides = [*overrides, f"dataset.edges='{fetch(DBLP)}'"]
    command = [sys.executable, ROOT / "run.py", "task=embed", "logger=none", *overrides]
    with tempfile.TemporaryDirectory() as scratch:
        mirror = {"REGE_BENCH_MIRROR": str(cache_folder() / "downloads")}
        settings = {"REGE_BENCH_CACHE": scratch, "OMP_NUM_THREADS": str(threads)}
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=scratch, env=mirror | os.environ | settings, stdout=sys.stderr
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"task=embed failed on {name}.")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    cpu = usage.ru_utime + usage.ru_stime
    return f"| {name} | {threads} | {seconds:,.0f} | {cpu:,.0f} | {peak:.1f} |"


def table(cases: Iterable[str] = CASES) -> Iterator[str]:
    yield "| Graph | Threads | Seconds | CPU-seconds | Peak GB |\n|---|---|---|---|---|"
    yield from map(row, cases)


if __name__ == "__main__":
    for line in table(sys.argv[1:] or CASES):
        print(line, flush=True)
