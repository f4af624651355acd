"""Whole commands, timed beside the same commands of release 0.1.0."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from bench_baselines import Rows

from rege_bench.storage import cache_folder

ROOT = Path(__file__).resolve().parents[1]
FIRST_RELEASE = "3a859b9"
COMMANDS = {
    "dataset=karate attack=none defense=gcn runs=1": 5,
    "dataset=cora attack=meta defense=rege_d": 1,
}


def downloads() -> Path:
    """The folder of downloads has a mirror's layout."""
    return cache_folder() / "downloads"


def cold_run(checkout: Path, overrides: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a command with an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"REGE_BENCH_CACHE": scratch, "OMP_NUM_THREADS": str(torch.get_num_threads())}
        command = [sys.executable, checkout / "run.py", *overrides.split()]
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=scratch, env=os.environ | settings, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{overrides} failed in {checkout}.")
        return time.perf_counter() - start, usage.ru_maxrss / (
            1e9 if sys.platform == "darwin" else 1e6
        )


def against_first_release() -> Rows:
    with tempfile.TemporaryDirectory() as first:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", first], input=archive, check=True)
        for overrides, repeats in COMMANDS.items():
            runs = [
                [cold_run(tree, overrides) for tree in (ROOT, Path(first))] for _ in range(repeats)
            ]
            (ours, peak), (theirs, _) = map(min, zip(*runs, strict=True))
            yield f"`{overrides}`, in {peak:.1f} GB", "release 0.1.0", ours, theirs
