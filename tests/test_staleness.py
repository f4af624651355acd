"""No number outlives the code, the file or the settings that made it, and none is mixed
unmarked."""

import json
import os
import shutil
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from plain import QUICK, ROOT, TINY

from rege_bench.attacks.meta import Meta
from rege_bench.attacks.poisoning import poison
from rege_bench.fingerprints import code_digest
from rege_bench.runs import records
from rege_bench.storage import REFERENCE, stored

TABLE = "tables/custom_node_classification_synthetic"
PLUGIN = """
import os
from pathlib import Path
import numpy as np
from rege_bench.attacks.base import Attack
from rege_bench.defenses.gcn import Undefended

class Mine(Undefended):
    def train(self, graph, labels, seed):
        if edit := os.environ.get("EDIT"):
            path, old, new = edit.split("|")
            Path(path).write_text(Path(path).read_text().replace(old, new))
        assert "sound"
        return super().train(graph, labels, seed)

class FromFile(Attack):
    path: str

    def flips(self, graph, labels, budget):
        return np.loadtxt(self.path, dtype=int, ndmin=2)
"""


class Project:
    """A copy of the checkout with a plug-in beside it, whose files a test may edit."""

    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results"
        for name in ("rege_bench", "conf"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "run.py", folder)
        self.write("mine/pack/__init__.py", "")
        self.write("mine/pack/methods.py", PLUGIN)
        defense = "_target_: pack.methods.Mine\nselects: {model: gcn, training: standard}\n"
        self.write("mine/defense/mine.yaml", defense)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def __call__(self, arguments, code=0, **environment):
        words = arguments.split()
        words += [] if words == ["tables"] else ["--config-dir", "mine", "logger=none"]
        environment = {**os.environ, "REGE_BENCH_CACHE": str(self.folder / "cache"), **environment}
        run = subprocess.run(
            [sys.executable, "run.py", *words],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert run.returncode == code, run.stdout + run.stderr
        return run.stdout + run.stderr

    def table(self):
        self("tables")
        return (self.results / f"{TABLE}.md").read_text()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_code_edited_during_a_sweep_is_named_as_it_was_loaded(project):
    sweep = f"-m {QUICK} attack=none,random defense=mine runs=1"
    project(sweep, EDIT="rege_bench/attacks/random.py|num_pairs, budget,|num_pairs, budget // 2,")
    assert "1 ran" in project(sweep)
    before, after = (
        r for r in records.read_runs(project.results) if "rate" in r["config"]["attack"]
    )
    assert sorted(r["flips"]["added"] + r["flips"]["removed"] for r in (before, after)) == [6, 13]


def test_code_that_runs_without_being_named_counts_too(project):
    sweep = f"-m {QUICK} defense=gcn,gcn_svd,mine runs=1"
    project(sweep)
    project.edit("rege_bench/defenses/tuned.py", "max(rivals", "min(rivals")
    project.write("mine/pack/__init__.py", "import torch\ntorch.set_flush_denormal(True)\n")
    missing = project(f"{sweep} dry_run=true")
    assert "defense=gcn_svd " in missing and "defense=mine " in missing and "2 of 3" in missing


def test_moving_a_module_changes_no_hash(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    files = {
        "here_a": "from here_b import f\nclass A: x = f()",
        "here_b": "def f(): return 1",
        "there_a": '"""Moved."""\nfrom there_b import f\n\n\nclass A:\n    x = f()',
        "there_b": "def f():\n    return 1  # The same.",
        "other_a": "from other_b import f\nclass A: x = f()",
        "other_b": "def f(): return 2",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    assert code_digest("here_a.A") == code_digest("there_a.A") != code_digest("other_a.A")


def test_an_input_file_that_changes_during_a_sweep_is_refused(project):
    nx.write_edgelist(nx.cycle_graph(30), project.folder / "e.csv", delimiter=",", data=False)
    project.write("y.csv", "node,label\n" + "".join(f"{k},{k // 15}\n" for k in range(30)))
    sweep = "-m dataset=files dataset.edges=e.csv dataset.labels=y.csv attack=none"
    sweep += " defense=mine,gcn runs=2"
    assert "e.csv has changed since" in project(sweep, code=2, EDIT="e.csv|3,4|3,20")
    assert [
        record["config"]["defense"]["name"] for record in records.read_runs(project.results)
    ] == ["mine"]


def test_an_attacks_file_names_its_cached_flips(project):
    project.write(
        "mine/attack/mine.yaml", "_target_: pack.methods.FromFile\nfiles: [path]\npath: f.txt\n"
    )
    for count in (1, 3):
        project.write("f.txt", "".join(f"0 {59 - k}\n" for k in range(count)))
        assert f"flips: {count} added" in project(f"{QUICK} attack=mine attack.rate=0.2 runs=1")


def test_a_default_that_was_tried_and_reverted_hides_nothing(project):
    project(f"{QUICK} runs=3")
    project.edit("conf/model/gcn.yaml", "hidden: 16", "hidden: 2")
    project(f"{QUICK} runs=1")
    project.edit("conf/model/gcn.yaml", "hidden: 2", "hidden: 16")
    rows = project.table()
    assert "GCN, model.hidden=2 |" in rows and "GCN, model.hidden=16 |" in rows
    assert "(3 seeds)" in project(f"{QUICK} runs=3")
    newest = max(records.read_runs(project.results), key=lambda record: record["created"])
    assert newest["seeds"] == [0, 1, 2]


def test_a_row_marks_the_cells_of_earlier_code_and_shows_a_failure(project):
    job = f"{QUICK} defense=mine runs=2"
    project(f"-m {job} attack=none,random")
    project.edit("mine/pack/methods.py", '"sound"', '"edited"')
    project(f"{job} attack=random")
    clean, attacked = project.table().splitlines()[2].split("|")[2:4]
    assert "‡" in clean and "‡" not in attacked
    project.edit("mine/pack/methods.py", '"edited"', '""')
    project(f"{job} attack=random", code=1)
    assert project.table().splitlines()[2].endswith("| failed |")


def from_another_machine(cli, command, folder):
    """The records of a command as if its attack had taken another path, on a clock that is fast."""
    cli(command, f"results_dir={folder}")
    for record in records.read_runs(folder):
        record["fingerprints"]["flips"] = "another path"
        records.write(
            {**record, "created": "2999-01-01T00:00:00.000000+00:00"}, cli.results / "runs"
        )


def test_merged_folders_with_other_flips_say_so_and_a_resume_mends_them(cli, tmp_path):
    job = f"{QUICK} attack=random"
    cli(job, "runs=2")
    from_another_machine(cli, f"{job} seed=2 runs=2", tmp_path / "other")
    cli("tables")
    assert "(2, 2 set aside)" in (cli.results / f"{TABLE}.md").read_text()
    assert "(4 seeds)" in cli(job, "runs=4").out
    cli("tables")
    assert list(pd.read_csv(cli.results / f"{TABLE}.csv")["runs"]) == [4]


def test_a_column_does_not_rank_methods_on_different_graphs(cli, tmp_path):
    job = f"{QUICK} attack=random runs=2"
    cli("-m", job, "defense=gcn,mlp")
    from_another_machine(cli, f"{job} defense=rgcn", tmp_path / "other")
    cli("tables")
    text = (cli.results / f"{TABLE}.md").read_text()
    (apart,) = (line for line in text.splitlines() if line.startswith("| RGCN"))
    assert "§" in apart and "**" not in apart and "<ins>" not in apart and text.count("§") == 2


def test_a_cache_entry_that_was_changed_is_not_used(cache, caplog):
    @stored
    def work(size):
        return {"values": np.arange(size)}

    work(3), work(4)
    first, second = sorted(cache.rglob("*.npz"), key=lambda path: len(np.load(path)["values"]))
    shutil.copy(first, second)
    np.savez(first, **{**np.load(first), "values": np.zeros(3, dtype=int)})
    assert (work(3)["values"].tolist(), work(4)["values"].tolist()) == ([0, 1, 2], [0, 1, 2, 3])


def test_a_plugin_that_is_named_like_a_built_in_method_gets_its_own_row(cli, tmp_path):
    (tmp_path / "defense").mkdir()
    (tmp_path / "defense" / "GCN.yaml").write_text("defaults: [mlp, _self_]\n")
    cli("-m", QUICK, f"defense=gcn,GCN runs=1 --config-dir {tmp_path}")
    cli("tables")
    assert list(pd.read_csv(cli.results / f"{TABLE}.csv")["method"]) == ["GCN", "GCN (defense=GCN)"]


def test_a_trial_of_the_users_moves_no_summary_of_the_reproduction(cli):
    record = json.loads((ROOT / "tests" / "stored" / "record.json").read_text())
    trial = {
        "seeds": [0],
        "metrics": {"accuracy": [0.1]},
        "details": [{}],
        "created": records.now(),
    }
    records.write(
        {**record, **trial, "cpu_seconds": {"prepare": 1e6, "fit": 1e6}}, cli.results / "runs"
    )
    cli(TINY, "attack=none defense=gcn runs=1")
    cli("tables")
    for name in ("cost", "agreement", "agreement_rege", "claims", "ranks", "significance"):
        ours, committed = (
            folder / "tables" / f"{name}.csv" for folder in (cli.results, REFERENCE.parent)
        )
        assert ours.read_text() == committed.read_text(), name
    assert "Your other 1 are left out" in (cli.results / "tables" / "agreement.md").read_text()
    assert ".100 \\*‡(1)" in (cli.results / "tables" / "rege_table2.md").read_text()

    whole = {"metrics": {"accuracy": [0.1] * 10}, "created": records.now()}
    records.write({**record, **whole}, cli.results / "runs")
    cli("tables")
    text = (cli.results / "tables" / "agreement.md").read_text()
    assert "1 cells of your own" in text and "| GCN | 48 of 48 | 76.0 | 74.8 |" in text


def test_cached_flips_belong_to_their_graph(small, cache):
    labels, attack = small.labels().for_attacker(), Meta(steps=5)
    for graph in (small.graph, small.graph.flip(small.graph.edges[:20])):
        assert np.array_equal(poison(attack, graph, labels).flips, attack(graph, labels).flips)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The cache was unpickled.",)


def test_the_cache_is_never_unpickled(cache):
    @stored
    def work():
        return {"values": np.arange(2)}

    work()
    np.savez(next(cache.rglob("*.npz")), values=np.array([Trap()]))
    assert work()["values"].tolist() == [0, 1]
