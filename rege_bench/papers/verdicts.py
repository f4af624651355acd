"""The main findings in sentences, worked out from the records."""

import numpy as np

from rege_bench.papers.claims import claimed_differences
from rege_bench.reporting.catalogue import Catalogue
from rege_bench.reporting.statistics import confidence_interval
from rege_bench.reporting.table import Table

# Each question, by the row of the claims table that answers it.
QUESTIONS = {
    "The better REGE over each column's best baseline": "Does REGE beat the best of its baselines?",
    "Curriculum: REGE (D) over REGE-NCT (D)": "Does REGE's curriculum help?",
    "Radii: REGE (D) over no noise": "Do REGE's radii add accuracy?",
    "REGE+ over each column's best baseline": "Does REGE+ beat the best of those baselines?",
    "Adversarial training: link prediction": "Does adversarial training help to predict links?",
    "Adversarial training: clustering": "Does it help to cluster?",
}


def answer(points: np.ndarray) -> str:
    """Yes or no only where the 95 % interval leaves out zero."""
    if len(points) < 2:
        return "Too little was run to say."
    low, high = confidence_interval(points)
    word = "Yes" if low > 0 else "No" if high < 0 else "Not clearly"
    interval = f"{low:+z.1f} to {high:+z.1f}"
    return f"{word}: {points.mean():+z.1f} points, with a 95% interval of {interval}."


def verdicts(catalogue: Catalogue, leaderboard: Table) -> list[str]:
    differences = claimed_differences(catalogue)
    sentences = [
        f"{question} {answer(differences.get(claim, np.zeros(0)))}"
        for claim, question in QUESTIONS.items()
    ]
    first, second = (label for label, _ in leaderboard.rows[:2])
    return [*sentences, f"Which defense has the best worst case? {first}, and then {second}."]
