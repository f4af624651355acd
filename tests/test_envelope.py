import copy
import json

import numpy as np
import pytest
from options import OPTIONS
from plain import ROOT
from sklearn.model_selection import train_test_split

from rege_bench.cli.plan import plan
from rege_bench.data.published import Citation
from rege_bench.papers.envelope import envelope_tables, published_envelopes, rauc
from rege_bench.papers.extra_tables import extra_tables
from rege_bench.papers.published import layouts
from rege_bench.papers.verdicts import answer
from rege_bench.reporting.catalogue import Catalogue
from rege_bench.runs.records import read_reference

STORED = json.loads((ROOT / "tests" / "stored" / "record.json").read_text())


def test_the_area_by_hand():
    """It falls from 0.9 to the floor of 0.6 in the first half of the budgets."""
    assert rauc(np.array([0, 0.1]), np.array([0.9, 0.3]), 0.6) == pytest.approx(0.15 / 2 / 0.4)


def test_the_published_curves_give_the_published_areas():
    for (_, graph, _), row in published_envelopes().iterrows():
        curve, floor = row.drop("rauc"), layouts()["envelope"]["floors"][graph]
        area = rauc(curve.index.to_numpy(float), curve.to_numpy(), floor)
        assert area == pytest.approx(row["rauc"], abs=0.005)


def test_the_experiments_records_make_the_table_and_a_split_counts_only_when_whole():
    accuracies = {None: 0.85, 0.025: 0.75, 0.05: 0.8, 0.1: 0.65, 0.15: 0.5}
    jobs = plan(["experiment=envelope", "dataset=cora", "defense=grand"], OPTIONS, sweep=True)
    records = [
        copy.deepcopy(STORED)
        | {"config": job.config, "changed": job.changed, "seeds": [0], "details": [{}]}
        | {"metrics": {"accuracy": [accuracies[job.config["attack"].get("rate")]]}}
        for job in jobs[:-1]
    ]
    areas, at_ten = envelope_tables(Catalogue(records, []))
    poisoning, evasion, missing, _ = areas.rows[0][1]
    expected = (0.15 * 2.5 + 0.1 * 2.5 + 0.05 * 5) / 15 / 0.35  # The 0.8 counts as 0.75.
    assert poisoning.mean == pytest.approx(expected)
    assert dict(areas.rows)["GRAND, published"] == [".115", ".227", ".030", ".055"]
    assert (poisoning.runs, evasion.runs, missing.mean) == (3, 2, None)
    assert at_ten.rows[0][1][0].mean == pytest.approx(0.65)


def test_their_split_is_scikit_learns(mirror):
    data = Citation(graph="cora", lcc=True, splitter="sklearn", split_seed=1234).load()
    nodes, classes = np.arange(2485), data.classes
    labelled, test = train_test_split(
        nodes, train_size=0.2, test_size=0.8, stratify=classes, random_state=1234
    )
    assert sorted(test) == sorted(data.split.test)
    assert sorted(labelled) == sorted([*data.split.train, *data.split.validation])


def test_the_leaderboard_puts_the_best_worst_case_first():
    tables = {table.name: table for table in extra_tables(Catalogue([], read_reference()))}
    board, top = tables["leaderboard"], tables["leaderboard_top"]
    worst = [[score.mean for score in cells[:4]] for _, cells in board.rows]
    means = [np.mean(row) for row in worst if None not in row]
    assert len(means) > 10 and means == sorted(means, reverse=True)
    assert top.rows[:6] == board.rows[:6] and "GCN" in dict(top.rows)
    assert "the attacker knows every label" in top.full_caption()


@pytest.mark.parametrize(
    ("points", "word"),
    [([2, 2.1, 1.9], "Yes"), ([-2, -2.1, -1.9], "No:"), ([5, -4, 2], "Not clearly"), ([3], "Too")],
)
def test_a_verdict_follows_the_interval(points, word):
    assert answer(np.array(points)).startswith(word)
