"""`compare`, `tune`, the exports and the Python API for research."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch
from plain import QUICK, ROOT, TINY
from scipy import stats

import rege_bench as rb
from rege_bench.reporting.statistics import holm

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
SMALL = {"dataset.nodes": 60, "dataset.classes": 3, "dataset.features": 30, "dataset.words": 6}


@pytest.fixture
def compare(cli, tmp_path):
    def run(*arguments, **expected):
        cli("compare", f"output={tmp_path / 'paper'}", *arguments, **expected)
        return pd.read_csv(tmp_path / "paper" / "table.csv")

    return run


def compile_in_two_columns(folder):
    (folder / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}"
        r"\begin{document}Text.\input{table}\input{significance}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout


def test_methods_against_rates_with_clean_and_worst_columns(compare, cli, tmp_path):
    table = compare(
        QUICK,
        "attack=random attack.rate=0.1,0.5 defense=mlp,gcn runs=4 focus=gcn clean=true worst=true",
    )
    means = table.pivot(index="method", columns="column", values="mean")
    assert list(table["method"].unique()) == ["MLP", "GCN"]
    assert list(table["column"].unique()) == ["Clean", "10%", "50%", "Worst"]
    assert means["Worst"].equals(means.min(axis=1))
    caption = (tmp_path / "paper" / "table.md").read_text().splitlines()[-1]
    assert "under Random" in caption and "training.epochs=5" in caption and "over 4 runs" in caption

    seeds = (
        rb.results(cli.results)
        .query("rate == 0.5")
        .pivot(index="seed", columns="method", values="accuracy")
    )
    tests = pd.read_csv(tmp_path / "paper" / "significance.csv")
    test = tests.set_index("column").loc["50%"]
    assert means["50%"]["GCN"] == pytest.approx(seeds["gcn"].mean())
    assert (test["focus"], test["method"], test["pairs"]) == ("GCN", "MLP", 4)
    assert test["difference"] == pytest.approx(100 * (seeds["gcn"] - seeds["mlp"]).mean(), rel=1e-5)
    assert test["p"] == pytest.approx(stats.ttest_rel(seeds["gcn"], seeds["mlp"]).pvalue, rel=1e-5)
    np.testing.assert_allclose(tests["corrected_p"], holm(list(tests["p"])), rtol=1e-5)
    assert (tmp_path / "paper" / "curves.pdf").read_bytes().startswith(b"%PDF")


def test_an_ablation_a_sensitivity_and_a_mean_over_splits(compare, cli, tmp_path):
    ablation = compare(QUICK, "model.relu=true,false runs=2 focus=model.relu=True")
    assert list(ablation["method"]) == ["relu=True", "relu=False"]
    sensitivity = compare(QUICK, "model.hidden=4,16 columns=model.hidden runs=2")
    assert list(sensitivity["column"]) == ["hidden=4", "hidden=16"]
    assert sensitivity["mean"][1] == ablation["mean"][0]
    splits = compare(QUICK, "defense=gcn,mlp dataset.split_seed=1,2,3 runs=2")
    runs = rb.results(cli.results).dropna(subset="dataset.split_seed")
    assert list(splits["runs"]) == [6, 6]
    assert list(splits["mean"]) == pytest.approx(list(runs.groupby("method")["accuracy"].mean()))
    assert list(pd.read_csv(tmp_path / "paper" / "significance.csv")["pairs"]) == [3]


@needs_latex
def test_a_wide_table_with_odd_labels_fits_two_columns(compare, tmp_path):
    (tmp_path / "defense").mkdir()
    label = "Ours & $100%_ {x} with a name that is far longer than anyone should give a method"
    (tmp_path / "defense" / "odd.yaml").write_text(f"defaults: [gcn, _self_]\nlabel: '{label}'\n")
    table = compare(
        QUICK,
        f"--config-dir {tmp_path} defense=odd,mlp attack=random,dice"
        " attack.rate=0.1,0.2,0.3,0.4,0.5 runs=2",
    )
    assert table["method"][0] == label
    compile_in_two_columns(tmp_path / "paper")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("focus=rgcn", "labels: GCN; MLP"),
        ("rows=defense.nothing", "is not swept"),
        ("worst=perhaps", "worst=perhaps"),
        ("seed=0,1", "one value of seed"),
    ],
)
def test_a_mistake_in_the_layout_is_found_before_anything_runs(arguments, message, cli):
    assert message in cli.refused("compare", QUICK, "defense=gcn,mlp", arguments)
    assert not cli.results.exists()


def test_a_table_that_the_user_edited_is_not_overwritten(compare, cli, tmp_path):
    for _ in range(2):
        compare(QUICK, "runs=1")
    (tmp_path / "paper" / "table.tex").write_text("mine")
    assert "overwrite=true" in cli.refused("compare", QUICK, f"runs=1 output={tmp_path / 'paper'}")
    assert (tmp_path / "paper" / "table.tex").read_text() == "mine"


@pytest.mark.usefixtures("mirror")
def test_the_tutorial_puts_a_new_defense_beside_the_committed_ones(cli, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"`(mine/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (command,) = re.findall(r"^python run.py (compare .*?)```", page, re.DOTALL | re.MULTILINE)
    (tmp_path / "mine/training").mkdir()
    (tmp_path / "mine/training/brief.yaml").write_text("defaults: [standard, _self_]\nepochs: 10\n")
    option = tmp_path / "mine/defense/skip_gcn.yaml"
    option.write_text(option.read_text().replace("standard", "brief"))
    cli(command.replace("\\\n", " "), "runs=2")
    table = pd.read_csv("paper/table.csv").query("column != 'Worst'")
    assert (
        set(table.query("source == 'own'")["method"]) == {"SkipGCN"} and table["marks"].isna().all()
    )
    assert {record["config"]["defense"]["name"] for record in cli.records()} == {"skip_gcn"}
    assert (pd.read_csv("paper/significance.csv")["pairs"] == 2).all()
    if shutil.which("pdflatex"):
        compile_in_two_columns(tmp_path / "paper")
    cli("tables")
    for name in ("rege_table2", "significance", "ranks", "robustness_cora"):
        assert "SkipGCN" in (cli.results / "tables" / f"{name}.md").read_text(), name


TUNE = (
    f"tune {QUICK} training.lr=tag(log,interval(0.0001,0.5)) model.hidden=2,16 runs=2"
    " runs_per_trial=1"
)


def test_tuning_sees_validation_alone_resumes_and_tests_only_its_winner(cli, tmp_path):
    first = cli(TUNE, "trials=3").out
    resumed = cli(TUNE, "trials=6").out
    unbroken = cli(TUNE, f"trials=6 results_dir={tmp_path / 'unbroken'}").out
    assert re.findall(r"\[\d/\d\](.*)", first + resumed) == re.findall(r"\[\d/\d\](.*)", unbroken)
    trials = [json.loads(path.read_text()) for path in cli.results.glob("tuning/*/runs/*.json")]
    assert len(trials) == 6 and all(list(t["metrics"]) == ["validation_accuracy"] for t in trials)
    winner = cli.records()[-1]
    best = max(trial["metrics"]["validation_accuracy"][0] for trial in trials)
    assert winner["metrics"]["validation_accuracy"][0] == best == winner["tuning"]["validation"]
    assert winner["tuning"]["trials"] == 6 and resumed.count(" accuracy ") == 1
    cli("tables")
    assert (
        "in 6 trials"
        in (cli.results / "tables" / "custom_node_classification_synthetic.md").read_text()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dataset.split_seed=1,2", "Give dataset.split_seed one value"),
        ("seed=0", "Give `tune` a range"),
        ("task=clustering training.lr=0.1,0.2", "validation scores"),
        ("training.lr=tag(log,interval(0,1))", "Cannot search"),
    ],
)
def test_tuning_refuses_to_search_what_is_no_setting_of_the_method(arguments, message, cli):
    assert message in cli.refused("tune", TINY, arguments)


def test_a_sweep_prints_validation_beside_test(cli):
    out = cli("-m", QUICK, "model.hidden=4,8 runs=1").out
    validation = cli.records()[0]["metrics"]["validation_accuracy"][0]
    assert f"(1 seed); validation {validation:.3f}" in out and "±" not in out


def test_python_scores_as_the_command_does(cli):
    cli(QUICK, "attack=random attack.rate=0.2 runs=2")
    recorded = rb.results(cli.results)
    data = rb.dataset("synthetic", nodes=60, classes=3, features=30, words=6)
    for scores in (
        rb.evaluate(
            "gcn", "synthetic", "random", 0.2, runs=2, settings={**SMALL, "training.epochs": 5}
        ),
        rb.evaluate(rb.Undefended(training=rb.Training(epochs=5)), data, "random", 0.2, runs=2),
        rb.evaluate("gcn", data.to_pyg(), "random", 0.2, runs=2, settings={"training.epochs": 5}),
    ):
        assert list(scores["accuracy"]) == list(recorded["accuracy"]) and list(scores["seed"]) == [
            0,
            1,
        ]
    assert {"dataset", "evaluate", "results", "embed"} <= set(dir(rb))


def test_changing_a_dataset_changes_no_later_one():
    rb.dataset("karate").graph.adjacency.data[:] = 0
    assert rb.dataset("karate").graph.adjacency.sum() == 462


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["gcnn"], {}, "Did you mean gcn?"),
        ([3], {}, "A defense is a name"),
        ([rb.REGE()], {"training.lr": 1}, "no effect"),
        (["gcn", "karate", "none", 0.1], {}, "no setting attack.rate"),
    ],
)
def test_a_mistake_in_python_is_named(arguments, settings, message):
    with pytest.raises(rb.RegeError, match=message):
        rb.evaluate(*arguments, settings=settings)


def test_results_leave_out_superseded_and_failed_seeds(cli):
    from rege_bench.runs import records

    cli(QUICK, "runs=3")
    (record,) = cli.records()
    newer = {**record, "code": "newer", "created": records.now(), "details": [{}]}
    records.write({**newer, "seeds": [1], "metrics": {"accuracy": [0.5]}}, cli.results / "runs")
    records.write({**newer, "seeds": [2], "metrics": {}, "status": "failed"}, cli.results / "runs")
    assert rb.results(cli.results)[["seed", "accuracy"]].values.tolist() == [[1, 0.5]]
    assert set(rb.results(cli.results, reference=True)["source"]) == {"own", "reference"}


def test_predictions_and_the_attacked_graph_come_out(cli, tmp_path):
    from torch_geometric.data import Data
    from torch_geometric.io import read_npz

    cli(QUICK, "attack=random runs=2")
    cli("-m", QUICK, f"attack=none,random runs=2 predictions={tmp_path}/p export={tmp_path}/g")
    record = cli.records()[0]
    (file,) = tmp_path.glob("p/*random*/seed1.csv")
    test = pd.read_csv(file).query("split == 'test'")
    assert (test["label"] == test["prediction"]).mean() == record["metrics"]["accuracy"][1]

    (folder,) = tmp_path.glob("g/*random*")
    data = Data(**torch.load(folder / "pyg.pt", weights_only=True))
    assert data.num_edges == 2 * (
        record["graph"]["edges"] + record["flips"]["added"] - record["flips"]["removed"]
    )
    assert data.test_mask.nonzero()[:, 0].tolist() == list(test["node"])
    assert torch.equal(read_npz(folder / "graph.npz").edge_index, data.edge_index)
    again = rb.evaluate("gcn", data, runs=2, settings={"training.epochs": 5})
    assert list(again["accuracy"]) == record["metrics"]["accuracy"]
    pytest.importorskip("deeprobust")
    from rege_bench.peers import deeprobust

    adjacency, _, labels = deeprobust.load("data").Dataset.load_npz(None, str(folder / "graph.npz"))
    assert adjacency.nnz == data.num_edges and labels.tolist() == data.y.tolist()


def test_an_attack_that_needs_features_says_so(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "attack").mkdir()
    (tmp_path / "attack" / "needy.yaml").write_text("_target_: needy.Needy\n")
    (tmp_path / "needy.py").write_text(
        "from rege_bench import Attack\nclass Needy(Attack):\n    needs_features = True\n   "
        " rate: float = 0.3\n"
    )
    assert "rate: 0.3" in cli(f"--config-dir {tmp_path} attack=needy --cfg job").out
    assert "Needy needs node features" in cli.refused(
        f"--config-dir {tmp_path} attack=needy attack.rate=0.2 dataset=karate"
    )
