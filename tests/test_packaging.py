import os
import shutil
import subprocess
import sys

import pytest
from plain import ROOT, TINY


def run(*command, **settings):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_the_main_job_outside_the_checkout(source, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "wandb", "logs", "*-*.json")
    shutil.copytree(ROOT, project, ignore=unwanted)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", cwd=project)
        (target,) = (project / "dist").glob("*.whl")
    else:
        for command in ("init", "add .", "-c user.name=t -c user.email=t@example.org commit -m t"):
            run("git", *command.split(), cwd=project)
        target = f"git+{project.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        target,
    )
    shutil.rmtree(project)

    settings = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert str(site) in run(
        sys.executable, "-c", "from rege_bench.storage import CONF; print(CONF)", **settings
    )
    assert "accuracy" in run(
        site / "bin" / "rege-bench", *TINY.split(), "runs=1", "defense.patience=2", **settings
    )
    run(site / "bin" / "rege-bench", "tables", **settings)
    assert "±" in (tmp_path / "results" / "tables" / "rege_table2.md").read_text()
