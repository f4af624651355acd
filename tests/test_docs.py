import ast
import pkgutil
import re

import pytest
from plain import ROOT, TINY

from rege_bench.reporting.catalogue import Catalogue
from rege_bench.runs.records import read_reference
from scripts.pack_reference import with_current_tables

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs" / "python.md", "python")), {})
    assert (tmp_path / "karate" / "radii.csv").exists()


def test_the_research_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs" / "compare.md", "python")), {})
    assert "rege_d" in capsys.readouterr().out


def test_the_plugin_example_is_the_one_on_disk_and_runs(cli, monkeypatch):
    page, folder = ROOT / "docs" / "extending.md", ROOT / "examples" / "plugin"
    shown = blocks(page, "python") + blocks(page, "yaml")
    assert all(
        path.read_text() in shown for path in folder.rglob("*.[py][ya]*") if path.suffix != ".pyc"
    )
    monkeypatch.chdir(ROOT)
    cli(blocks(page, "sh")[1].removeprefix("python run.py"), TINY)
    assert cli.records()[0]["details"][0]["chosen"]["defense.threshold"] in (0.01, 0.05)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_resolve_and_links_lead_somewhere(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("e.csv", "x.csv", "y.csv", "e2.csv", "x2.csv"):
        (tmp_path / name).touch()
    script = "".join(blocks(page, "sh")).replace("\\\n", " ").replace("'", "")
    for command in re.findall(r"^python run.py ([^#\n]*)", script, re.MULTILINE):
        command = command.replace("examples/", f"{ROOT}/examples/")
        if "--config-dir mine" in command:
            continue  # The tutorial has a test of its own.
        if command.startswith("compare"):
            assert "cells come from the reference" in cli(command, "dry_run=true").out
        elif command.startswith("tune"):
            assert "no dry run" in cli.refused(command, "dry_run=true")
        else:
            assert "_target_" in cli(command, "--cfg job").out
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("page", ["README.md", "docs/reproduction.md", "docs/robustness.md"])
def test_quoted_tables_are_those_of_the_records(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    emptied = re.sub(r"(-->\n)(\|.*\n)+", r"\1", text)
    assert emptied != text == with_current_tables(emptied, Catalogue([], read_reference()))


@pytest.mark.parametrize(
    "path", sorted((ROOT / "scripts").glob("*.py")), ids=lambda path: path.name
)
def test_what_a_script_imports_from_the_package_exists(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rege_bench"):
            for name in node.names:
                assert pkgutil.resolve_name(f"{node.module}.{name.name}") is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text(encoding="utf-8")):
        text = (page.parent / file if file else page).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor
