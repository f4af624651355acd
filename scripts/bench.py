"""Time our methods beside their peers in one run, with the same threads.

Usage: python scripts/bench.py [--threads N] [--output FILE] [CASE ...]
It needs the real graphs, and `make peers`.
"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

import bench_baselines
import bench_commands
import bench_own_graph
import torch
from bench_methods import Bench
from threadpoolctl import threadpool_limits

from rege_bench.data.published import Citation

METHODS = [
    "meta", "pgd", "gcn", "rgcn", "gnnguard", "rege", "gcn_svd", "prognn", "ricci", "gadc",
    "graph_reshape", "adv_train", "autoencoders",
]  # fmt: skip
CASES = [*METHODS, "baselines", "nettack", "commands", "own_graph"]


def rows_of(case: str, bench: Bench) -> bench_baselines.Rows:
    if case == "baselines":
        return bench_baselines.defenses(bench.clean, bench.labels)
    if case == "nettack":
        return bench_baselines.nettack(bench.clean, bench.labels)
    return bench_commands.against_first_release() if case == "commands" else getattr(bench, case)()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--output", type=Path)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    lines = ["| Work | Peer | Ours, s | Peer, s | Ratio |", "|---|---|---|---|---|"]
    print(*lines, sep="\n")
    with tempfile.TemporaryDirectory() as cold, threadpool_limits(args.threads):
        bench = Bench()
        for name in ("cora", "pubmed"):
            Citation(graph=name, source="planetoid").load(split=False)
        os.environ.setdefault("REGE_BENCH_MIRROR", str(bench_commands.downloads()))
        os.environ["REGE_BENCH_CACHE"] = cold  # After the downloads: shared work is timed too.
        for case in (case for case in args.cases if case != "own_graph"):
            for work, other, ours, theirs in rows_of(case, bench):
                ratio = theirs / ours
                lines.append(f"| {work} | {other} | {ours:.2g} | {theirs:.2g} | {ratio:.1f} |")
                print(lines[-1], flush=True)
    if "own_graph" in args.cases:
        for line in ["", *bench_own_graph.table()]:
            lines.append(line)
            print(line, flush=True)
    if args.output:
        about = f"Threads: {args.threads}. {platform.machine()}, torch {torch.__version__}."
        args.output.write_text("\n".join([*lines, "", about, ""]))
