"""Add a results folder's finished records, and their cached flips, to results/reference/.

It also refreshes the tables that README.md and docs/reproduction.md quote.

Usage: python scripts/pack_reference.py RESULTS_DIR
Run it from the code, and with the REGE_BENCH_CACHE, that made the records.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from rege_bench.attacks.base import GreedyAttack
from rege_bench.attacks.poisoning import reference_file
from rege_bench.fingerprints import digest
from rege_bench.papers.outputs import sections
from rege_bench.reporting.catalogue import Catalogue
from rege_bench.reporting.formats import markdown_grid
from rege_bench.runs.build import instantiate
from rege_bench.runs.records import Result, key_of_record, pool, read_reference, read_runs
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


def pack_flips(results: list[Result]) -> None:
    """Flips are found in the cache by the fingerprint in their record."""
    cached = [np.load(path)["flips"] for path in (cache_folder() / "flips").glob("*.npz")]
    attacked = {result.record["fingerprints"].get("flips"): result for result in results}
    for fingerprint, result in attacked.items():
        if fingerprint is None or "source" not in result.config["attack"]:
            continue
        count = result.record["flips"]["added"] + result.record["flips"]["removed"]
        attack, dataset = (
            instantiate(result.config[group], group) for group in ("attack", "dataset")
        )
        data = dataset.load()
        path = reference_file(attack, data.graph, data.labels().for_attacker())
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
    kept = {**pool(read_reference()), **{key_of_record(result.record): result for result in own}}
    pack_records(list(kept.values()))
    pack_flips(own)
    catalogue = Catalogue([], read_reference())
    for page in (ROOT / "README.md", ROOT / "docs" / "reproduction.md"):
        text = with_current_tables(page.read_text(encoding="utf-8"), catalogue)
        page.write_text(text, encoding="utf-8")
    print(f"The reference holds {len(kept)} configurations.")
