"""Mirrors of the records. The runner calls a logger only after the record is on disk."""

import itertools
import os
import statistics
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rege_bench.errors import require
from rege_bench.runs.records import Record
from rege_bench.settings import Settings
from rege_bench.tasks.base import Outcome


class Logger(Settings):
    def check(self) -> None:
        """Refuse, before any work is done, to run with a logger that cannot log."""

    def log(
        self, record: Record, outcomes: list[Outcome], name: str, sweep: str, folder: Path
    ) -> None:
        """Mirror one job. This base class does nothing, and is `logger=none`."""


class WandB(Logger):
    """One run a job, grouped by sweep, with the config, curves, radii and summary."""

    mode: Literal["offline", "online"] = "offline"
    project: str = "rege_bench"
    entity: str | None = None

    def check(self) -> None:
        require(
            self.mode == "offline" or _wandb().login(prompt=False),
            "W&B has no key. Run `wandb login`, or set WANDB_API_KEY.",
        )

    def log(
        self, record: Record, outcomes: list[Outcome], name: str, sweep: str, folder: Path
    ) -> None:
        wandb = _wandb()
        settings = wandb.Settings(
            silent=True, console="off", disable_git=True, x_disable_stats=True,
            x_disable_meta=True, x_save_requirements=False, init_timeout=30,
        )  # fmt: skip
        with wandb.init(
            mode=self.mode, project=self.project, entity=self.entity, name=name, group=sweep,
            dir=folder, config=record["config"], settings=settings, reinit="create_new",
        ) as run:  # fmt: skip
            for row in _mean_curves(outcomes):
                run.log(row)
            if outcomes[0].radii is not None:
                run.log(
                    {
                        "radii": wandb.Histogram(
                            np_histogram=np.histogram(outcomes[0].radii, bins=32)
                        )
                    }
                )
            for metric, values in record["metrics"].items():
                run.summary[metric] = statistics.fmean(values)
                run.summary[f"{metric}_std"] = statistics.pstdev(values)
            run.summary.update({"seeds": record["seeds"], "seconds": record["seconds"]})


def _wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def _mean_curves(outcomes: list[Outcome]) -> list[dict[str, float]]:
    """Each step's values, averaged over the seeds that got that far."""
    rows: dict[int, dict[str, float]] = {}
    for name in outcomes[0].curves:
        steps = itertools.zip_longest(*(outcome.curves.get(name, []) for outcome in outcomes))
        for step, values in enumerate(steps):
            rows.setdefault(step, {})[name] = statistics.fmean(v for v in values if v is not None)
    return list(rows.values())
