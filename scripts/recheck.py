"""Run committed cells again, from a cold cache and on the committed flips, and compare.

Usage: python scripts/recheck.py [--cells 5] [--seed N]
It picks among the cells of the papers' tables, and fails if a mean moves by more than a point.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from rege_bench.cli.options import quoted
from rege_bench.papers.published import protocol, published_scores
from rege_bench.reporting.catalogue import Catalogue, cell_of
from rege_bench.runs.records import Result, pool, read_reference, read_runs
from rege_bench.runs.resolve import overrides_of

RUN = Path(__file__).resolve().parents[1] / "run.py"
TOLERANCE = 0.01


def run_again(committed: Result) -> Result:
    overrides = overrides_of(committed.config, committed.record["changed"]).split()
    overrides += [f"seed={min(committed.runs)}", f"runs={len(committed.runs)}", "logger=none"]
    if "attack" in committed.config:
        overrides.append("attack.source=reference")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [sys.executable, RUN, *overrides, f"results_dir={quoted(scratch)}"],
            env={**os.environ, "REGE_BENCH_CACHE": str(Path(scratch, "cache"))},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        (result,) = pool(read_runs(Path(scratch))).values()
    return result


def agrees(committed: Result) -> bool:
    again = run_again(committed)
    print(overrides_of(committed.config, committed.record["changed"]), f"runs={len(again.runs)}")
    metrics = dict.fromkeys(f.metric for f in published_scores() if f.cell == cell_of(committed))
    for metric in metrics:
        print(f"  {metric}: {committed.mean(metric):.4f} committed, {again.mean(metric):.4f} now")
    return all(abs(committed.mean(metric) - again.mean(metric)) <= TOLERANCE for metric in metrics)


def drawn(results: list[Result], count: int, seed: int) -> list[Result]:
    """The first two are an autoencoder's and ProGNN's, whose arithmetic is the most delicate."""
    shuffled = random.Random(seed).sample(results, len(results))
    autoencoder = next(r for r in shuffled if not cell_of(r).attack)
    prognn = next(r for r in shuffled if cell_of(r).method == "prognn")
    others = (r for r in shuffled if r is not autoencoder and r is not prognn)
    return [autoencoder, prognn, *others][:count]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=5)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    arguments = parser.parse_args()
    catalogue = Catalogue([], read_reference())
    cells = dict.fromkeys(figure.cell for figure in published_scores())
    measured = [result for cell in cells if (result := catalogue.result(cell, protocol(cell)))]
    print(f"{arguments.cells} of {len(measured)} cells, picked with --seed {arguments.seed}:")
    verdicts = list(map(agrees, drawn(measured, arguments.cells, arguments.seed)))
    print(f"{sum(verdicts)} of {len(verdicts)} agree within one point.")
    sys.exit(not all(verdicts))
