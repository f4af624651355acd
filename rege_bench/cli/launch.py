"""Handing the unfinished jobs to one of Hydra's launchers."""

import logging
import os
import sys
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import MissingConfigException
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf
from pydantic import TypeAdapter

from rege_bench.cli import ray_start
from rege_bench.cli.options import HydraOptions, hydra_compose, quoted
from rege_bench.cli.summary import progress_line
from rege_bench.errors import RegeError, require
from rege_bench.runs.build import build
from rege_bench.runs.job import Job, Report
from rege_bench.storage import CONF

MOST_IN_AN_ARRAY = 1000  # Slurm refuses a larger one, unless its MaxArraySize was raised.
JOB_AS_JSON = TypeAdapter(Job)


def log_to_terminal() -> None:
    logger = logging.getLogger("rege_bench")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False


def import_from(folders: list[Path]) -> None:
    """A plug-in's Python file may lie in its --config-dir."""
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)


def _run(job: Job, config_dirs: list[Path], sweep: str) -> Report:
    from rege_bench.runs.runner import run_job

    log_to_terminal()
    import_from(config_dirs)
    return run_job(job, build, sweep)


@cache
def _exit_with(parent: int) -> None:
    """A worker would otherwise go on after the command that started it was killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    if parent != os.getpid():
        threading.Thread(target=watch, daemon=True).start()


@dataclass(frozen=True)
class Worker:
    """Hydra's task function. It travels with every job, so the jobs lie in `folder`, one a file.

    `parent` is the command's process, if the workers run on the same machine.
    """

    folder: Path
    count: int
    config_dirs: list[Path]
    parent: int | None

    def file(self, number: int) -> Path:
        return self.folder / f"job{number}.json"

    def __call__(self, config: DictConfig) -> Report:
        ray_start.restore_home()
        if self.parent is not None:
            _exit_with(self.parent)
        job = JOB_AS_JSON.validate_json(self.file(config.job).read_bytes())
        report = _run(job, self.config_dirs, self.folder.name)
        print(f"[{config.job + 1}/{self.count}] {progress_line(job, report)}", flush=True)
        return report


def is_for_hydra(override: str) -> bool:
    return override.lstrip("+~").startswith(("hydra.", "hydra/"))


def launcher_overrides(typed: list[str], options: HydraOptions, *, sweep: bool) -> list[str] | None:
    """The user's overrides of Hydra itself, with our ready settings for the chosen launcher."""
    for text in typed:
        key = text.lstrip("+~")
        require(
            not key.startswith(("hydra/sweeper", "hydra.sweeper")),
            f"{text} would have no effect, since -m runs the whole grid. To search ranges with"
            " Optuna, use the command `tune`.",
        )
        require(
            key.startswith(("hydra/launcher=", "hydra.launcher.", "hydra.sweep.")),
            f"{text} would have no effect. Of Hydra's own settings, a sweep takes hydra/launcher,"
            " hydra.launcher.* and hydra.sweep.*.",
        )
        require(sweep, f"{text} is for sweeps. Add -m before the overrides.")
    if not sweep:
        return None
    overrides = [*options.search_path, *typed]
    for path in (CONF / "launcher").glob("*.yaml"):
        if f"hydra/launcher={path.stem}" in typed:
            overrides.append(f"+launcher@hydra.launcher={path.stem}")
    try:
        hydra_compose("config", overrides)
    except MissingConfigException as error:
        raise RegeError(
            f"There is no {error.missing_cfg_file}. The launchers are basic, joblib, ray, "
            "submitit_local and submitit_slurm. The last three need the extra `ray` or `slurm`, "
            'as in: pip install ".[ray]"'
        ) from error
    return overrides


def launch(jobs: list[Job], options: HydraOptions, overrides: list[str] | None) -> list[Report]:
    """Run the jobs through the launcher that `overrides` set up or, with none, in this process."""
    sweep = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
    if overrides is None or not jobs:
        return [_run(job, options.config_dirs, sweep) for job in jobs]

    # Each job composes this config again, from the overrides that it lists.
    folder = jobs[0].run.results_dir / "logs" / sweep
    overrides = ["hydra.mode=MULTIRUN", f"hydra.sweep.dir={quoted(folder)}", *overrides]
    config = hydra_compose("config", overrides, return_hydra_config=True)
    HydraConfig.instance().set_config(config)
    kind = config.hydra.runtime.choices["hydra/launcher"]
    parent = os.getpid() if kind in ("joblib", "submitit_local") else None
    worker = Worker(folder, len(jobs), options.config_dirs, parent)
    context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=context, task_function=worker, config=config
    )

    batch = MOST_IN_AN_ARRAY if kind == "submitit_slurm" else len(jobs)
    if kind == "submitit_local":
        # It has no queue and starts all that it is given, so it gets one job a core at a time.
        batch = os.cpu_count() or 1
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    presets = [text for text in overrides if text.startswith("+launcher@")]
    numbered = [[*presets, f"+job={number}"] for number in range(len(jobs))]
    try:
        folder.mkdir(parents=True)
        for number, job in enumerate(jobs):
            worker.file(number).write_bytes(JOB_AS_JSON.dump_json(job))
        with ExitStack() as stack:
            if kind == "ray":
                settings: Any = OmegaConf.to_container(config.hydra.launcher.ray.init, resolve=True)
                stack.enter_context(ray_start.connected(settings))
            return [
                finished.return_value
                for start in range(0, len(jobs), batch)
                for finished in launcher.launch(numbered[start : start + batch], start)
            ]
    except Exception as error:
        raise RegeError(
            f"The launcher stopped: {type(error).__name__}: {error}\n"
            "Finished seeds are kept, and the same command goes on from there."
        ) from error
