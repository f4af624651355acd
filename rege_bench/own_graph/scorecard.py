"""Scores on labels that the model has not seen, beside those of the simple baselines."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from rege_bench.defenses.auto.method import HeldOut
from rege_bench.defenses.auto.surroundings import Surroundings
from rege_bench.own_graph.baselines import MAJORITY, baselines, quick_attack
from rege_bench.uncertainty.prediction_sets import calibration_error

Row = dict[str, Any]


def row_of(
    method: str, probabilities: np.ndarray, answers: np.ndarray, in_set: np.ndarray | None = None
) -> Row:
    """One method's scores. `members` and `found` count each class's nodes, and those it got."""
    classes, guesses = probabilities.shape[1], probabilities.argmax(axis=1)
    members, guessed = (np.bincount(some, minlength=classes) for some in (answers, guesses))
    found = np.bincount(answers[guesses == answers], minlength=classes)
    met = members + guessed > 0
    row = {
        "method": method,
        "accuracy": float(found.sum() / len(answers)),
        "macro_f1": float((2 * found[met] / (members + guessed)[met]).mean()),
        "ece": calibration_error(probabilities, answers),
        "members": members.tolist(),
        "found": found.tolist(),
    }
    if classes == 2 and members.all():
        from sklearn.metrics import roc_auc_score

        # The folds' priors differ a little, which is no ranking.
        ranking = probabilities[:, 1] * (method != MAJORITY)
        row["auc"] = float(roc_auc_score(answers, ranking))
    if in_set is not None:
        covered = in_set[np.arange(len(answers)), answers]
        row["coverage"] = float(covered.mean())
        row["set_size"] = float(in_set.sum(axis=1).mean())
    return row


def table_of(rows: list[Row], classes: list[Any]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    members, found = (np.array(table.pop(name).tolist()) for name in ("members", "found"))
    recall = found / np.where(members > 0, members, np.nan)
    by_class = pd.DataFrame(recall, columns=[f"recall_{name}" for name in classes])
    return pd.concat([table.assign(scored=members.sum(axis=1)), by_class], axis=1)


def metrics_of(rows: list[Row]) -> dict[str, float]:
    """The method's scores for a record, where `coverage` is that of REGE's intervals."""
    ours = rows[0] if rows else {}
    names = {name: name for name in ("accuracy", "macro_f1", "auc", "ece", "attacked_accuracy")}
    names["coverage"] = "set_coverage"
    return {name: ours[key] for key, name in names.items() if key in ours}


@dataclass
class _Tally:
    logits: list[np.ndarray] = field(default_factory=list)
    lost: list[np.ndarray] = field(default_factory=list)


def scorecard(
    method: str,
    held_out: list[HeldOut],
    classes: np.ndarray,
    in_set: np.ndarray,
    surroundings: Surroundings,
    rng: np.random.Generator,
) -> list[Row]:
    """The method's row, then the baselines'. Each learns from the labels that the method had.

    Where two models share a name, the one that scores better stands for it.
    """
    if not held_out:
        return []
    graph, tallies = surroundings.graph, defaultdict[tuple[int, str], _Tally](_Tally)
    for part in held_out:
        answers = classes[part.nodes]
        attacked, chosen = quick_attack(graph, part.nodes, answers, part.logits, part.labels, rng)
        for k, (name, model) in enumerate(
            [(method, part.rerun), *baselines(surroundings, part.labels, part.nodes)]
        ):
            logits = model(graph) if k and model else part.logits
            tallies[k, name].logits.append(logits)
            if model is not None:
                before, after = (z.argmax(1) == answers for z in (logits, model(attacked)))
                tallies[k, name].lost.append(before[chosen].astype(int) - after[chosen])
    answers = classes[np.concatenate([part.nodes for part in held_out])]
    rows: dict[str | None, Row] = {}
    for (k, name), tally in tallies.items():
        probabilities = softmax(np.concatenate(tally.logits), axis=1)
        row = row_of(name, probabilities, answers, None if k else in_set)
        if tally.lost:  # Only some nodes were attacked, and the loss on those stands for all.
            left = row["accuracy"] - np.concatenate(tally.lost).mean()
            row["attacked_accuracy"] = float(left.clip(0, 1))
        key = name if k else None  # The user's own method may be called GCN too.
        if key not in rows or row["accuracy"] > rows[key]["accuracy"]:
            rows[key] = row
    return list(rows.values())
