import copy
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from plain import QUICK, ROOT

from rege_bench.errors import RegeError
from rege_bench.papers.published import protocol, published_scores
from rege_bench.reporting import formats
from rege_bench.reporting.catalogue import Catalogue, Cell, cell_of
from rege_bench.reporting.plots import finished, panels
from rege_bench.reporting.report import page
from rege_bench.reporting.statistics import confidence_interval, holm
from rege_bench.reporting.table import Score, Table
from rege_bench.runs import records

STORED = json.loads((ROOT / "tests" / "stored" / "record.json").read_text())
CELL = Cell("node_classification", "cora", "meta", 0.1, "gcn")
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def record(seeds, values, created, **fields):
    fields = {
        "seeds": seeds,
        "metrics": {"accuracy": values},
        "details": [{}] * len(seeds),
        "created": created,
        **fields,
    }
    return {**copy.deepcopy(STORED), **fields}


def test_a_record_of_format_1_opens_whole_and_a_later_format_is_refused(tmp_path):
    records.write(STORED, tmp_path / "runs")
    (result,) = records.pool(records.read_runs(tmp_path)).values()
    assert (
        result.record == STORED and cell_of(result) == CELL and len(result.values("accuracy")) == 10
    )
    records.write({**STORED, "format": 2}, tmp_path / "runs")
    with pytest.raises(RegeError, match="later release"):
        records.read_runs(tmp_path)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, [0.1, 0.7, 0.8]), ({"code": "other"}, [0.7, 0.8]), ({"fingerprints": {}}, [0.7, 0.8])],
)
def test_pooling_takes_each_seeds_newest_result_and_never_mixes_code_or_flips(fields, expected):
    (result,) = records.pool(
        [record([1, 2], [0.7, 0.8], "2", **fields), record([0, 1], [0.1, 0.2], "1")]
    ).values()
    assert result.values("accuracy") == expected


def test_own_runs_replace_the_reference_but_changed_settings_do_not():
    reference, changed = (
        [record([0], [0.5], "3")],
        record([0], [0.9], "4", changed={"training.lr": 1}),
    )
    changed["config"]["training"]["lr"] = 1
    assert Catalogue([changed], reference).result(CELL).mean("accuracy") == 0.5
    found = Catalogue([changed, record([0], [0.6], "1")], reference).find(CELL)
    assert (found.result.mean("accuracy"), found.own, found.edited) == (0.6, True, False)
    edited = record([0], [0.6], "1")
    edited["config"]["training"]["lr"] = 1
    assert Catalogue([edited], reference).find(CELL).edited


ODD = Table(
    "odd",
    "100% & $5",
    ["a_b%", "Zoë 中"],
    [
        ("=1+1", [Score(0.8351, 0.003, 10), Score(None, failed=2)]),
        ("[<b>|\\input{x}", [Score(0.7, 0.01, 3, own=True), Score(None)]),
        ("*~^#", [Score(0.6, 0.01, 10), Score(0.5, 0, 1)]),
    ],
)


def test_a_table_marks_the_best_the_second_the_short_and_the_missing():
    latex = formats.latex(ODD)
    assert r"=1+1 & \textbf{.835 $\pm$ .003} & failed \\" in latex
    assert r"\underline{.700 $\pm$ .010}\textsuperscript{{*}(3)} & not run \\" in latex
    assert "| =1+1 | **.835 ± .003** | failed |" in formats.markdown(ODD)


def test_text_stays_text():
    assert (
        r"\input" not in formats.latex(ODD)
        and "[<b>" not in page({"": [ODD]}, {})
        and r"\[\<b\>\|" in formats.markdown(ODD)
    )
    assert "\n'=1+1,a_b%,0.8351" in formats.csv(ODD)


@needs_latex
def test_odd_text_compiles(tmp_path):
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{formats.latex(ODD)}\end{{document}}"
    )
    assert (
        subprocess.run(
            ["pdflatex", "-halt-on-error", "t.tex"],
            cwd=tmp_path,
            capture_output=True,
            stdin=subprocess.DEVNULL,
        ).returncode
        == 0
    )


def test_a_sweep_of_one_setting_is_compared_on_the_seeds_that_its_points_share():
    def at(hidden, seeds, values, **changed):
        config = copy.deepcopy(STORED["config"])
        config["model"]["hidden"] = hidden
        changed["model.hidden"] = hidden
        return record(seeds, values, "1", config=config, changed=changed)

    runs = [
        at(8, [0, 1], [0.5, 0.9]),
        at(4, [0], [0.4]),
        at(2, [0], [0.1], **{"model.bias": False}),
    ]
    catalogue = Catalogue(runs, [])
    points = catalogue.varied(cell_of(catalogue.own[0]), "model.hidden")
    assert [(hidden, result.mean("accuracy")) for hidden, result in points] == [(4, 0.4), (8, 0.5)]


def test_the_reference_has_every_published_cell_but_acms_on_one_graph_a_column():
    catalogue, graphs = Catalogue([], records.read_reference()), {}
    for cell in {figure.cell for figure in published_scores() if figure.cell.dataset != "acm"}:
        result = catalogue.result(cell, protocol(cell))
        if cell.method in ("prognn", "adv_train"):
            least = 3 if cell.rate == 0.1 else 1
        elif cell.attack:
            least = 10 if cell.rate in (0.01, 0.1) else 3
        else:
            least = 10 if cell.dataset in ("cora", "citeseer") else 3
        assert result and len(result.runs) >= least and not result.failed, cell
        fingerprints = result.record["fingerprints"]
        assert graphs.setdefault(cell._replace(method=""), fingerprints) == fingerprints, cell


def test_statistics_by_hand():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03]), [0.06, 0.03, 0.06])
    assert confidence_interval(np.array([1.0, 2, 3])) == pytest.approx(
        (2 - 2.484, 2 + 2.484), abs=1e-3
    )


def test_a_users_sweep_gets_a_table_and_the_report_holds_it(cli):
    cli("-m", QUICK, "attack=none,random attack.rate=0.05,0.1 model.hidden=4,16 runs=2")
    cli("report")
    table = pd.read_csv(cli.results / "tables" / "custom_node_classification_synthetic.csv")
    assert list(table["method"].unique()) == ["GCN", "GCN, model.hidden=4"]
    assert list(table["column"].unique()) == ["Clean", "Random (5%)", "Random (10%)"]
    assert sorted(table["mean"]) == pytest.approx(
        sorted(np.mean(r["metrics"]["accuracy"]) for r in cli.records())
    )
    page = (cli.results / "report.html").read_text()
    assert (
        "model.hidden=4" in page
        and "data:image/png" in page
        and "http" not in page.split("base64")[0]
    )
    assert (cli.results / "tables" / "all_tables.pdf").exists() == bool(shutil.which("pdflatex"))


def test_the_committed_tables_are_those_of_the_committed_records(cli):
    cli("tables")
    for path in (cli.results / "tables").iterdir():
        committed = subprocess.run(
            ["git", "show", f"HEAD:results/tables/{path.name}"], cwd=ROOT, capture_output=True
        )
        # A user's `make tables` rewrites the working copy with their own runs.
        assert path.read_bytes() in (
            committed.stdout,
            (ROOT / "results" / "tables" / path.name).read_bytes(),
        ), path.name
    comparison = pd.read_csv(cli.results / "tables" / "comparison.csv")
    assert len(comparison) == len(published_scores()) and list(comparison)[-3:] == [
        "measured_mean",
        "measured_std",
        "runs",
    ]


def test_a_cell_keeps_its_records_when_its_code_moves(cli, tmp_path):
    cli(QUICK, "runs=2")
    (stored,) = cli.records()
    stored["config"]["defense"]["_target_"] = "some.other.module.Undefended"
    stored.update(key="0" * 16, code="earlier")
    records.write(stored, tmp_path / "old" / "runs")
    command = f"{QUICK} runs=2 keep_earlier_code=true dry_run=true results_dir={tmp_path / 'old'}"
    assert "0 of 1 jobs have work left" in cli(command).out
    moved = record([0], [0.6], "1")
    moved["config"]["defense"]["_target_"] = "some.other.module.Undefended"
    assert not Catalogue([moved], [STORED]).find(CELL).edited


def test_a_logarithmic_axis_has_plain_numbers():
    figure, axes = panels(1, 1)
    axes[0, 0].semilogx([0.1, 10], [0, 1])
    finished(figure).draw_without_rendering()
    assert {"0.1", "1", "10"} <= {label.get_text() for label in axes[0, 0].get_xticklabels()}
