import csv
import errno
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from plain import ROOT
from test_uncertainty import FIGURE_3B

import rege_bench as rb
from rege_bench.own_graph import folder
from rege_bench.own_graph.tables import write_table

pytestmark = pytest.mark.usefixtures("small_student")


def test_earlier_output_is_overwritten_only_on_request(cli, tmp_path):
    command, radii = (
        f"task=embed dataset=karate defense=gcn output={tmp_path}",
        tmp_path / "radii.csv",
    )
    radii.write_text("mine")
    assert "overwrite=true" in cli.refused(command)
    assert radii.read_text() == "mine"
    cli(command, "overwrite=true")
    assert radii.read_text().startswith("node,")


def test_a_model_of_format_1_opens_whole():
    saved = rb.load(ROOT / "tests" / "stored" / "model.safetensors")
    assert (
        saved.nodes[:2] == [0, 1]
        and saved.predictions[0] == "Mr. Hi"
        and saved.lower.shape == (34, 2)
    )
    assert saved.weights["first.weight"].shape == (34, 16)
    np.testing.assert_allclose(saved.ddr, FIGURE_3B, atol=0.025)
    assert saved.uncertain_edges(3)["uncertainty"].is_monotonic_decreasing
    with pytest.raises(rb.RegeError, match="saved by release 0.1.0"):
        saved.predict(nx.karate_club_graph())


def test_a_model_of_format_1_can_be_saved_again(tmp_path):
    old = rb.load(ROOT / "tests" / "stored" / "model.safetensors")
    old.save(tmp_path)
    again = rb.load(tmp_path)
    assert again.radii.equals(old.radii) and again.predictions == old.predictions


@pytest.fixture(scope="module")
def karate():
    return rb.embed(nx.karate_club_graph(), labels="club")


def test_the_files_have_their_columns_and_their_order(karate, tmp_path):
    karate.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(folder.FILES)
    files = {path.stem: pd.read_csv(path) for path in tmp_path.glob("*.csv")}
    predictions, edges = files["predictions"], files["uncertain_edges"]
    assert list(predictions) == [
        *("node", "prediction", "confidence", "set", "label", "p_Mr. Hi", "p_Officer")
    ]
    assert predictions["label"].tolist() == [c for _, c in nx.karate_club_graph().nodes("club")]
    assert [json.loads(names)[0] for names in predictions["set"]] == karate.predictions
    np.testing.assert_allclose(predictions.filter(like="p_").sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(predictions.filter(like="p_").max(axis=1), predictions["confidence"])
    assert set(zip(edges["source"], edges["target"], strict=True)) == set(
        nx.karate_club_graph().edges
    )
    assert list(files["anomalies"]) == ["node", "score"] and len(files["anomalies"]) == 34
    assert list(files["missing_links"]) == ["source", "target", "score"]
    for name in ("uncertain_edges", "anomalies", "missing_links"):
        assert files[name].iloc[:, -1].is_monotonic_decreasing
    assert list(files["scorecard"])[:3] == ["method", "accuracy", "macro_f1"]
    loaded = rb.load(tmp_path)
    assert all(table.equals(loaded.tables()[name]) for name, table in karate.tables().items())


def test_tables_are_written_as_the_csv_module_reads_them(tmp_path):
    text = ["a,b", 'q"', "two\nlines", "", None, "é", (1, 2), True]
    numbers = [0.1, 1e-9, np.nan, -2, 3, np.inf, 5, 6]
    write_table(pd.DataFrame({"=x,": text, "y": numbers, "n": range(8)}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=x,", "y", "n"]
    assert [row[0] for row in rows] == ["" if cell is None else str(cell) for cell in text]
    np.testing.assert_allclose([float(row[1] or "nan") for row in rows], numbers)


def contents(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.is_file()}


def test_a_failure_or_a_kill_at_any_step_leaves_old_or_new_files_and_never_both(
    tmp_path, monkeypatch
):
    """A kill is a copy of the folder taken at that step, which the next use has to mend."""
    old = dict.fromkeys(folder.FILES[:3], "old") | {"mine.txt": "mine"}
    new = dict.fromkeys(folder.FILES[1:4], "new") | {"mine.txt": "mine"}
    rename, outcomes = Path.replace, []
    for fatal in range(9):
        out, killed, steps = tmp_path / f"out{fatal}", tmp_path / f"killed{fatal}", iter(range(99))
        out.mkdir()
        for name, text in old.items():
            (out / name).write_text(text)

        def failing(source, target, out=out, killed=killed, fails=fatal.__eq__, steps=steps):
            if fails(next(steps)):
                shutil.copytree(out, killed)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return rename(source, target)

        monkeypatch.setattr(Path, "replace", failing)
        try:
            with folder.replacing(out, overwrite=True) as staging:
                for name in folder.FILES[1:4]:
                    (staging / name).write_text("new")
        except rb.RegeError as error:
            assert "No space left" in str(error)
            assert not {"old", "new"} <= set(contents(killed).values())
            folder.recover(killed)
            assert contents(killed) == old
        outcomes.append(contents(out))
        assert len(list(out.iterdir())) == 4
    assert outcomes == [old] * 8 + [new]


def test_a_full_disk_keeps_the_earlier_output(karate, tmp_path, monkeypatch):
    karate.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(rb.RegeError, match="No space left"):
        replace(karate, embeddings=karate.embeddings + 1).save(tmp_path, overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_output_never_replaces_an_input(cli, tmp_path):
    edges = tmp_path / "missing_links.csv"
    edges.write_text("a,b\nb,c\n")
    command = f"task=embed dataset=files dataset.edges={edges} output={tmp_path} overwrite=true"
    assert "which the output would replace" in cli.refused(command)
