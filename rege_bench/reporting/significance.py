"""Paired tests of one row of a comparison against each of the others."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rege_bench.reporting.comparison import REPEATS, Comparison, Entry
from rege_bench.reporting.statistics import confidence_interval, holm, paired_p
from rege_bench.reporting.table import Rows, Table

OVERALL = "Overall"


def _by_seed(ours: Entry, theirs: Entry) -> list[float]:
    """The differences in points, on the seeds that both ran on the same attacked graph."""
    if not (ours.found and theirs.found) or ours.found.result.graph != theirs.found.result.graph:
        return []
    first, second = (
        entry.found.result.by_seed(entry.metric) for entry in (ours, theirs) if entry.found
    )
    return [100 * (first[seed] - second[seed]) for seed in first if seed in second]


def _differences(comparison: Comparison, focus: str, other: str) -> dict[str, list[float]]:
    """For each column its pairs: the seeds or, in a mean over splits, the splits.

    Overall, a pair is a graph, an attack and a split. Rates are nested, so they are averaged.
    """
    result, units = {}, defaultdict(list)
    for column in comparison.columns:
        ours, theirs = (comparison.cells.get((row, column), []) for row in (focus, other))
        repeats = []
        for entry in ours:
            place = [entry.keys.get(key) for key in comparison.mean_over]
            twins = (e for e in theirs if [e.keys.get(k) for k in comparison.mean_over] == place)
            if (twin := next(twins, None)) and (seeds := _by_seed(entry, twin)):
                repeats.append(seeds)
                if entry.keys.get("attack") != "none":
                    unit = [entry.keys.get(key) for key in ("task", "dataset", "attack", *REPEATS)]
                    units[repr(unit)].append(np.mean(seeds))
        means = [float(np.mean(seeds)) for seeds in repeats]
        result[column] = repeats[0] if len(ours) == len(repeats) == 1 else means
    if len(units) > 1 and len(comparison.columns) > 1:
        result[OVERALL] = [float(np.mean(unit)) for unit in units.values()]
    return result


def paired_tests(comparison: Comparison, focus: str) -> Table:
    """`focus` is the label of a row."""
    tests = []
    for other in (row for row in comparison.rows if row != focus):
        for column, values in _differences(comparison, focus, other).items():
            pairs = np.array(values)
            low, high = confidence_interval(pairs) if len(pairs) > 1 else (np.nan, np.nan)
            difference = pairs.mean() if len(pairs) else np.nan
            tests.append((focus, other, column, len(pairs), difference, low, high, paired_p(pairs)))
    names = ["focus", "method", "column", "pairs", "difference", "low", "high", "p"]
    frame = pd.DataFrame(tests, columns=names).assign(corrected_p=np.nan)
    tested = frame["p"].notna()
    frame.loc[tested, "corrected_p"] = holm(list(frame["p"][tested]))

    def text(difference: float, p: float) -> str:
        if np.isnan(difference):
            return "no pairs"
        shown = "untested" if np.isnan(p) else "<.001" if p < 0.001 else f"{p:.3f}".lstrip("0")
        return f"{difference:+z.1f} ({shown})"

    cells = {(t.method, t.column): text(t.difference, t.corrected_p) for t in frame.itertuples()}
    columns = list(dict.fromkeys(frame["column"])) or comparison.columns
    rows: Rows = [
        (method, [cells.get((method, column), "no pairs") for column in columns])
        for method in dict.fromkeys(frame["method"])
    ]
    pairing = (
        f"A pair is a value of {' and '.join(comparison.mean_over)}, with its seeds averaged."
        if comparison.mean_over
        else "A pair is a seed on one attacked graph, so the test covers only the models' noise."
    )
    caption = (
        f"The lead of {focus} in points, with the p-value of a paired t-test after Holm's"
        f" correction. {comparison.caption()} {pairing}"
    )
    if OVERALL in columns:
        caption += " Overall, a pair is a graph, an attack and a split, with its rates averaged."
    source = "Measured in the runs of the main table."
    return Table(
        "significance", caption, columns, rows, corner="Against", source=source, frame=frame
    )
