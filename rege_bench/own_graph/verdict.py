"""The scorecard in words, for the terminal and the report."""

from typing import Any

import numpy as np

from rege_bench.own_graph.baselines import GCN, MAJORITY
from rege_bench.own_graph.scorecard import Row

POOR = "POOR: "
FEW_LABELS, FEW_OF_A_CLASS = 100, 5
LISTED_CLASSES = 3


def margin(accuracy: float, count: int) -> float:
    """Half the width of a 95 % interval (Agresti and Coull, 1998)."""
    share = (accuracy * count + 2) / (count + 4)
    return float(1.96 * np.sqrt(share * (1 - share) / (count + 4)))


def verdict(rows: list[Row], classes: list[Any]) -> list[str]:
    """Plain sentences. Those that start with `POOR` say why the result should not be relied on."""
    if not rows:
        return ["There is no label that the model has not seen, so its predictions are not scored."]
    ours, *others = rows
    count = sum(ours["members"])
    lines = [
        f"On {count:,} labels that the model had not seen, accuracy is {ours['accuracy']:.1%}"
        f" (± {margin(ours['accuracy'], count):.1%}) and macro-F1 is {ours['macro_f1']:.1%}."
    ]
    best = max(others, key=lambda row: row["accuracy"] + row["macro_f1"])
    lines.append(
        f"The best simple baseline, {best['method']}, has {best['accuracy']:.1%} and"
        f" {best['macro_f1']:.1%}."
    )
    members, found = ours["members"], ours["found"]
    if judged := [k for k, count in enumerate(members) if count >= FEW_OF_A_CLASS]:
        k = min(judged, key=lambda k: found[k] / members[k])
        lines.append(f"In its weakest class, {classes[k]!r}, it finds {found[k]} of {members[k]}.")
    lines.append(
        f"Confidence is off by {ours['ece']:.1%} on average. The 90% sets hold the true class for"
        f" {ours['coverage']:.1%} of nodes, with {ours['set_size']:.1f} classes on average."
    )
    if "attacked_accuracy" in ours:
        (gcn,) = (row for row in others if row["method"] == GCN)
        lines.append(
            f"Nodes that add one false edge for every two are still right"
            f" {ours['attacked_accuracy']:.1%} of the time (GCN: {gcn['attacked_accuracy']:.1%})."
        )
    if count < FEW_LABELS:
        lines.append("With so few labels, these figures are rough.")
    return [*lines, *(POOR + fault for fault in _faults(ours, others, best, classes))]


def _faults(ours: Row, others: list[Row], best: Row, classes: list[Any]) -> list[str]:
    members, found = np.array(ours["members"]), np.array(ours["found"])
    noise, faults = margin(ours["accuracy"], members.sum()), []
    (majority,) = (row for row in others if row["method"] == MAJORITY)
    # Unlike accuracy, the mean recall is at chance for any guess, however unequal the classes.
    recall = found[members > 0] / members[members > 0]
    chance = 1 / len(recall)
    luck = 1.96 * chance * np.sqrt((recall * (1 - recall) / members[members > 0]).sum())
    if ours["accuracy"] <= majority["accuracy"] + noise and recall.mean() <= chance + luck + 0.02:
        faults.append("this is no better than guessing the commonest class.")
    elif ours["accuracy"] < 0.6:
        faults.append(f"{1 - ours['accuracy']:.0%} of the predictions are wrong. Use the sets.")
    if max(best[score] - ours[score] for score in ("accuracy", "macro_f1")) > max(0.02, noise):
        faults.append(f"{best['method']} does better.")
    missed = np.flatnonzero((members >= FEW_OF_A_CLASS) & (found < members / 2))
    missed = missed[np.argsort(found[missed] / members[missed], kind="stable")]
    if len(missed):
        worst = [f"{found[k]} of {members[k]} in {classes[k]!r}" for k in missed[:LISTED_CLASSES]]
        more = len(missed) - len(worst)
        worst += [f"under half of {more} more"] if more else []
        faults.append(
            f"it finds only {', '.join(worst)}. To catch more of a class, rank the nodes by its"
            " probability."
        )
    return faults
