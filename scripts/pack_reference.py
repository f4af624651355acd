"""Add a results folder's finished records, and their cached flips, to results/reference/.

It also refreshes the tables that the README and the docs quote.

Usage: python scripts/pack_reference.py RESULTS_DIR
Run it from the code, and with the REGE_BENCH_CACHE, that made the records.
"""

import functools
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from rege_bench.attacks.base import Attack, GreedyAttack
from rege_bench.attacks.poisoning import reference_file
from rege_bench.data.base import Data
from rege_bench.fingerprints import digest
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.papers.outputs import sections
from rege_bench.reporting.catalogue import Catalogue, place_of
from rege_bench.reporting.formats import markdown_grid
from rege_bench.runs.build import instantiate
from rege_bench.runs.records import Result, pool, read_reference, read_runs
from rege_bench.storage import REFERENCE, cache_folder

ROOT = Path(__file__).resolve().parents[1]


def pack_records(results: list[Result]) -> None:
    files = defaultdict(list)
    for result in results:
        for record in {id(record): record for record, _ in result.runs.values()}.values():
            name = f"{result.option('task')}-{result.option('dataset')}.jsonl"
            files[name].append(json.dumps(record, separators=(",", ":")))
    REFERENCE.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (REFERENCE / name).write_text("\n".join(sorted(lines)) + "\n", encoding="utf-8")


def flips_of(result: Result) -> str | None:
    """The fingerprint of flips that several defenses share. Those aimed at one are not kept."""
    return result.record["fingerprints"].get("flips")


@functools.cache
def _loaded(dataset: str) -> Data:
    return instantiate(json.loads(dataset), "dataset").load()


def poisoning_of(result: Result) -> tuple[Attack, Graph, TrainingLabels]:
    attack = instantiate({**result.config["attack"], "source": "reference"}, "attack")
    data = _loaded(json.dumps(result.config["dataset"]))
    return attack, data.graph, data.labels_known_to(attack.knows, attack.aims_at)


def pack_flips(results: list[Result]) -> None:
    """Flips are found in the cache by the fingerprint in their record."""
    cached = [np.load(path)["flips"] for path in (cache_folder() / "flips").glob("*.npz")]
    for fingerprint, result in {flips_of(result): result for result in results}.items():
        if fingerprint is None or "source" not in result.config["attack"]:
            continue
        count = result.record["flips"]["added"] + result.record["flips"]["removed"]
        attack, graph, labels = poisoning_of(result)
        path = reference_file(attack, graph, labels)
        if (
            path.exists()
            and isinstance(attack, GreedyAttack)
            and len(path.read_text().splitlines()) > count
        ):
            continue
        for pairs in cached:
            if digest(np.unique(pairs[:count], axis=0)) == fingerprint:
                path.parent.mkdir(exist_ok=True)
                np.savetxt(path, pairs[:count], fmt="%d")
                break
        if not path.exists():
            print(f"The cache has no flips for {path.name}.")


def with_current_tables(text: str, catalogue: Catalogue) -> str:
    tables = {table.name: table for part in sections(catalogue).values() for table in part}
    return re.sub(
        r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*",
        lambda quoted: quoted[1] + markdown_grid(tables[quoted[2]]),
        text,
    )


if __name__ == "__main__":
    own = [result for result in pool(read_runs(Path(sys.argv[1]))).values() if result.runs]
    # A new result also replaces one whose defaults have changed since.
    kept = {place_of(result): result for result in [*pool(read_reference()).values(), *own]}
    pack_records(list(kept.values()))
    pack_flips(own)
    catalogue = Catalogue([], read_reference())
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = with_current_tables(page.read_text(encoding="utf-8"), catalogue)
        page.write_text(text, encoding="utf-8")
    print(f"The reference holds {len(kept)} configurations.")
