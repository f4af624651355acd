"""Results as one tidy row a seed."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rege_bench.fingerprints import digest
from rege_bench.reporting.catalogue import Catalogue, cell_of, departures
from rege_bench.runs.identity import settings_of

FIRST = ["task", "dataset", "attack", "rate", "method", "seed"]


def frame_of(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows))
    return frame.reindex(columns=[*FIRST, *(name for name in frame if name not in FIRST)])


def tidy(catalogue: Catalogue, with_reference: bool) -> pd.DataFrame:
    """A setting has a column if some run changed it, and then every run shows its own value."""
    found = [catalogue.found(result, own=True) for result in catalogue.own]
    if with_reference:
        shown = (catalogue.find(cell_of(r), departures(r)) for r in catalogue.reference)
        found += [one for one in shown if one and not one.own]
    changes = [catalogue.distinguishing(one.result) for one in found]
    keys = sorted({key for changed in changes for key in changed})
    rows = []
    for one, changed in zip(found, changes, strict=True):
        result, settings = one.result, settings_of(one.result.config)
        values = {
            key: changed.get(key, settings.get(key, settings.get(f"{key}.name"))) for key in keys
        }
        metrics = [name for name in result.record["metrics"] if not name.startswith("leaky_")]
        rows += [
            {
                **cell_of(result)._asdict(),
                "seed": seed,
                **{name: record["metrics"][name][k] for name in metrics},
                **values,
                "source": "own" if one.own else "reference",
                "outdated": one.outdated,
                "graph": digest(result.graph),
            }
            for seed, (record, k) in result.runs.items()
        ]
    return frame_of(rows)
