"""Handing the unfinished jobs to one of Hydra's launchers."""

import logging
import os
import sys
import uuid
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import MissingConfigException
from hydra.types import HydraContext
from omegaconf import DictConfig

from rege_bench.cli.build import build
from rege_bench.cli.options import Options, quoted
from rege_bench.cli.summary import progress_line
from rege_bench.errors import RegeError
from rege_bench.runs.job import Job, Report
from rege_bench.storage import CONF

Work = list[tuple[Job, list[int]]]


def log_to_terminal() -> None:
    logger = logging.getLogger("rege_bench")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False


def import_from(folders: list[Path]) -> None:
    """A plug-in's Python file may lie in its --config-dir."""
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)


@dataclass(frozen=True)
class Worker:
    """Hydra's task function. A job is planned once, so its config holds only its number."""

    work: Work
    config_dirs: list[Path]
    sweep: str

    def __call__(self, config: DictConfig) -> Report:
        job, _ = self.work[config.job]
        report = self.run(config.job)
        print(f"[{config.job + 1}/{len(self.work)}] {progress_line(job, report)}", flush=True)
        return report

    def run(self, number: int) -> Report:
        from rege_bench.runs.runner import run_job

        log_to_terminal()
        import_from(self.config_dirs)
        return run_job(*self.work[number], build, self.sweep)


def launcher_overrides(typed: list[str], options: Options) -> list[str]:
    """The user's overrides of Hydra itself, with our ready settings for the chosen launcher."""
    overrides = [*options.search_path, *typed]
    for path in (CONF / "launcher").glob("*.yaml"):
        if f"hydra/launcher={path.stem}" in typed:
            overrides.append(f"+launcher@hydra.launcher={path.stem}")
    try:
        compose("config", overrides)
    except MissingConfigException as error:
        raise RegeError(
            f"There is no {error.missing_cfg_file}. The launchers are basic, joblib, ray, "
            "submitit_local and submitit_slurm. The last three need the extra `ray` or `slurm`, "
            'as in: pip install ".[ray]"'
        ) from error
    return overrides


def launch(work: Work, options: Options, overrides: list[str] | None) -> list[Report]:
    """Run the jobs through the launcher that `overrides` set up or, with none, in this process."""
    sweep = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
    worker = Worker(work, options.config_dirs, sweep)
    if overrides is None or not work:
        return [worker.run(number) for number in range(len(work))]

    # Each job composes this config again, from the overrides that it lists.
    folder = quoted(work[0][0].run.results_dir / "logs" / sweep)
    overrides = ["hydra.mode=MULTIRUN", f"hydra.sweep.dir={folder}", *overrides]
    config = compose("config", overrides, return_hydra_config=True)
    HydraConfig.instance().set_config(config)
    context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=context, task_function=worker, config=config
    )

    presets = [text for text in overrides if text.startswith("+launcher@")]
    batch = len(work)
    if config.hydra.runtime.choices["hydra/launcher"] == "submitit_local":
        # It has no queue and starts all that it is given, so it gets one job a core at a time.
        batch = os.cpu_count() or 1
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    jobs = [[*presets, f"+job={number}"] for number in range(len(work))]
    try:
        return [
            finished.return_value
            for start in range(0, len(jobs), batch)
            for finished in launcher.launch(jobs[start : start + batch], initial_job_idx=start)
        ]
    except Exception as error:
        raise RegeError(
            f"The launcher stopped: {type(error).__name__}: {error}\n"
            "Finished seeds are kept, and the same command goes on from there."
        ) from error
