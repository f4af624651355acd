import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from plain import QUICK, ROOT, TINY

from rege_bench.runs.options import Options


def configs(cli, arguments):
    return list(yaml.safe_load_all(cli(arguments, "--cfg job").out))


def test_the_main_job_writes_one_whole_record_with_no_path(cli, tmp_path):
    out = cli(TINY, "runs=2 seed=5 defense.patience=2 training.epochs=5").out
    (record,) = cli.records()
    assert (record["format"], record["seeds"], len(record["metrics"]["accuracy"])) == (1, [5, 6], 2)
    assert {"attack", "fit"} <= record["seconds"].keys() and {"graph", "split", "flips"} <= record[
        "fingerprints"
    ].keys()
    assert record["config"]["attack"]["name"] == "meta" and "torch" in record["versions"]
    assert str(tmp_path) not in json.dumps(record) and str(ROOT) not in json.dumps(record)
    assert f"accuracy {sum(record['metrics']['accuracy']) / 2:.3f}" in out and "record: " in out


def test_help_lists_every_option_without_importing_torch():
    code = (
        "import sys; from rege_bench.cli.main import main; main(['--help']); assert 'torch' not in"
        " sys.modules"
    )
    out = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout
    assert all(
        name in out for group in ("defense", "attack", "dataset") for name in Options().names(group)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("defense=rege_dd", "Did you mean rege_d?"),
        ("datset=cora", "Did you mean dataset?"),
        ("attack.rat=0.1", "Did you mean attack.rate?"),
        ("attack.rate=10", "attack.rate=10 must be a share from 0 to 1"),
        ("attack.rate=-0.1", "from 0 to 1"),
        ("attack.rate=much", "should be a valid number"),
        ("runs=0", "runs=0 should be greater than 0"),
        ("training.lr=0", "training.lr=0 should be greater"),
        ("defense.views.step=0", "defense.views.step=0"),
        ("defense.recipe=txt", "none of code, text"),
        ("attack=none attack.rate=0.1", "attack=none has no setting attack.rate"),
        ("defense=rgcn model=gat", "defense=rgcn uses no model"),
        ("defense=gcn_svd model=gat", "only with a GCN as its model"),
        ("model=gae attack=meta", "task=link_prediction uses no attack"),
        (
            "task=node_classification training=adv_l2",
            "Use task=link_prediction, or training=curriculum",
        ),
        ("output=out", "has no setting task.output"),
        ("defense=gcn,mlp", "Add -m"),
        ("-m defense=gcn,mlp defense.patience=3", "has no setting defense.patience"),
        ("dataset=files", "dataset.edges is needed"),
        ("dataset=files dataset.edges=nothing.csv", "there is no file"),
        ("dataset.edges=é.csv", "quote"),
        ("attack=prognn_meta", "use attack=meta"),
        ("attack.source=reference", "attack.source=compute"),
        ("dataset.nodes=30000", "Use attack=prbcd"),
        ("-m hydra/launcher=slurm", "submitit_slurm"),
        ("-m hydra/sweeper=optuna", "use the command `tune`"),
        ("hydra.nonsense=1", "would have no effect"),
        ("-m hydra.nonsense=1", "would have no effect"),
        ("task=embed attack=meta", "task=embed uses no attack"),
        ("dataset.nodes=600000 attack=none", "at most 500,000 nodes"),
    ],
)
def test_a_mistake_gets_one_message_that_says_what_to_type(arguments, message, cli):
    assert message in cli.refused(arguments)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU is present")
def test_asking_for_an_absent_gpu(cli):
    assert "sees no GPU" in cli.refused("device=cuda")


def test_a_missing_peer_gives_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "deeprobust", None)
    assert "pip install --no-deps deeprobust" in cli.refused("defense=deeprobust_rgcn")


def test_defaults_follow_the_dataset_and_the_command_line_wins(cli):
    noise = [
        c["defense"]["noise"]
        for c in configs(cli, "-m dataset=citeseer,cora,polblogs defense=rege_m")
    ]
    assert noise == [10, 5, 1]
    (text,) = configs(cli, "dataset=citeseer defense.recipe=text")
    assert (text["model"]["relu"], text["defense"]["views"]["rule"], text["defense"]["noise"]) == (
        True,
        "cut",
        1,
    )
    (typed,) = configs(cli, "dataset=citeseer training=standard defense.noise=2 model=gat")
    assert (typed["training"]["lr"], typed["defense"]["noise"], typed["model"]["name"]) == (
        0.01,
        2,
        "gat",
    )
    (link,) = configs(cli, "dataset=cora model=gae training=adv_l2")
    assert (link["task"]["name"], link["dataset"]["source"], link["dataset"]["lcc"]) == (
        "link_prediction",
        "planetoid",
        False,
    )


def test_a_sweep_drops_what_a_job_ignores_and_runs_equal_jobs_once(cli):
    jobs = configs(cli, "-m attack=none,meta attack.rate=0.05,0.1 defense.noise=1,1.0")
    assert [(c["attack"]["name"], c["attack"].get("rate")) for c in jobs] == [
        ("none", None),
        ("meta", 0.05),
        ("meta", 0.1),
    ]


def test_the_experiments_cover_every_published_cell(cli):
    from rege_bench.papers.published import published_scores

    planned = cli("-m experiment=all dry_run=true").out
    for cell in {figure.cell for figure in published_scores()}:
        if cell.attack:
            whole = " dataset.lcc=false" * (cell.attack == "grad")
            name = (
                f"dataset={cell.dataset} attack={cell.attack} defense={cell.method}"
                f" attack.rate={cell.rate}{whole}:"
            )
        else:
            name = "task={} dataset={} model={} training={}:".format(
                cell.task, cell.dataset, *cell.method.split("/")
            )
        assert name in planned
    assert not cli.results.exists()


def test_typed_values_narrow_an_experiment(cli):
    jobs = configs(cli, "-m experiment=rege_table2 defense=prognn attack=grad runs=2")
    assert [(c["attack"]["rate"], c["dataset"]["lcc"], c["runs"]) for c in jobs] == [
        (0.1, False, 2),
        (0.01, False, 2),
    ]


def test_wandb_gets_one_offline_run_a_job_with_config_curves_radii_and_summary(cli):
    cli(
        "-m",
        TINY,
        "attack=none defense=rege_d,rege_nct_d defense.patience=2 training.epochs=5 runs=2"
        " logger=wandb",
    )
    runs = sorted((cli.results / "wandb").glob("offline-run-*"))
    wandb = shutil.which("wandb", path=Path(sys.executable).parent)

    def leet(*arguments):
        return json.loads(
            subprocess.run(
                [wandb, "leet", *map(str, arguments)], capture_output=True, check=True
            ).stdout
        )

    assert len(runs) == 2
    run = leet("summary", runs[0])
    means = [sum(record["metrics"]["accuracy"]) / 2 for record in cli.records()]
    assert min(abs(run["summary"]["accuracy"] - mean) for mean in means) < 1e-9
    assert "rege_" in json.dumps(run["config"]) and "radii" in json.dumps(run["summary"])
    assert len(leet("history", runs[0], "--keys", "loss")["rows"]) >= 3


def test_a_finished_job_is_shown_from_its_record(cli):
    first, again = cli(QUICK, "runs=2").out, cli(QUICK, "runs=2").out
    assert first.splitlines()[-2] == again.splitlines()[-2] and "rerun=true" in again
    assert len(cli.records()) == 1


@pytest.mark.parametrize("defense", ["rege_d", "rege_m defense.radii.width=16"])
def test_the_recipe_of_the_papers_text_learns(defense, cli):
    cli(f"attack=none defense={defense} defense.recipe=text defense.patience=2 runs=1")
    assert cli.records()[0]["metrics"]["accuracy"][0] > 0.8


def test_a_setting_may_be_called_name(cli):
    (config,) = configs(cli, "dataset=pyg dataset.dataset=Planetoid +dataset.arguments.name=Cora")
    assert config["dataset"]["arguments"] == {"name": "Cora"}


def test_logging_online_without_a_key_is_refused_before_any_work(cli, monkeypatch):
    import wandb

    inspect.signature(wandb.login).bind(prompt=False)
    monkeypatch.setattr(wandb, "login", lambda prompt: False)
    assert "wandb login" in cli.refused(QUICK, "logger=wandb logger.mode=online")
    assert not cli.records()


@pytest.mark.parametrize("defense", ["gnnguard", "gadc", "mlp", "gcn"])
def test_the_summary_says_when_a_method_has_nothing_to_go_on(defense, cli):
    out = cli(f"dataset=karate attack=none defense={defense} runs=1 training.epochs=2").out
    assert ("scores at chance" in out) == (defense != "gcn")


def test_too_many_classes_for_the_memory_are_refused(cli, monkeypatch):
    monkeypatch.setattr("rege_bench.compute.usable_memory", lambda: 1e8)
    message = cli.refused(
        "dataset.nodes=3000 dataset.classes=1000 dataset.features=1000 attack=none defense=gcn"
    )
    assert "3,000 nodes with 1,000 classes needs about" in message


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is read on Linux")
def test_a_cap_on_the_process_counts_as_its_memory():
    code = (
        "from rege_bench.compute import usable_memory; import resource;"
        " resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2); assert usable_memory() <= 3e9"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_wandb_is_offline_by_default():
    assert Options().load("logger", Options().root()["selects"]["logger"])["mode"] == "offline"
