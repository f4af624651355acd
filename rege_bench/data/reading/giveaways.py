"""Columns that give the label away: each alone predicts it almost perfectly."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.encoding import Feature, names_in
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, node_key

ROWS_PER_CLASS = 300


def giveaways(
    table: Table, features: dict[int, Feature], classes: np.ndarray, reading: Reading
) -> list[int]:
    """Sorted by such a column, rows change class at most a tenth as often as by chance.

    That is the error of the nearest neighbour by this column, on a sample in which a rare class
    counts as much as a common one. Too few labelled rows cannot show it.
    """
    labelled = np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0))
    by_class = labelled[np.argsort(classes[labelled], kind="stable")]
    rank = np.arange(len(by_class)) - np.searchsorted(classes[by_class], classes[by_class])
    sample = labelled[np.isin(labelled, by_class[rank < ROWS_PER_CLASS])]
    sizes = np.unique(classes[sample], return_counts=True)[1]
    by_chance = 1 - ((sizes / max(1, len(sample))) ** 2).sum()
    if len(sample) * by_chance < 10:
        return []
    found = []
    for k, feature in features.items():
        if feature.kind in ("number", "date"):
            values = np.nan_to_num(feature.numbers(table, k, reading)[sample, 0], nan=np.inf)
        elif feature.kind == "category":
            names = names_in(table.columns[k].take(sample), "category")[1]
            values = np.asarray(names.dictionary_encode().indices)
        else:
            continue
        order = np.argsort(values, kind="stable")
        ties = values[order][1:] == values[order][:-1]
        changes = np.diff(classes[sample][order]) != 0
        # From one category to the next the class may change freely, and between classes it must.
        few_values = 2 * ties.sum() > len(ties)
        rate = changes[ties].mean() if few_values else (changes.sum() + 1 - len(sizes)) / len(ties)
        if rate <= by_chance / 10:
            found.append(k)
    return found


def is_copy(column: pa.Array, classes: np.ndarray, class_names: tuple[object, ...]) -> bool:
    """Whether the column spells each labelled row's class."""
    labelled = np.flatnonzero(classes >= 0)
    cells = names_in(column.take(labelled), "category")[1]
    labels = pa.array([node_key(name) for name in class_names]).take(classes[labelled])
    return bool(pc.utf8_lower(cells).equals(pc.utf8_lower(labels)))
