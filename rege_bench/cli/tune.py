"""`tune`: Optuna searches a method's settings on validation, and only the winner meets the test
set.

A trial is an ordinary job whose records hold validation scores alone, in a folder of its own.
"""

import json
import sys
from dataclasses import replace
from typing import Any

import optuna
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, RangeSweep
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState
from pydantic import PositiveInt

from rege_bench.cli import execute, summary
from rege_bench.cli.options import HydraOptions
from rege_bench.cli.plan import own_settings, parse, plan
from rege_bench.errors import RegeError, require
from rege_bench.fingerprints import digest
from rege_bench.reporting.catalogue import of_method
from rege_bench.runs.job import Job
from rege_bench.settings import Settings

VALIDATED_TASKS = ("node_classification", "link_prediction")


class Budget(Settings):
    trials: PositiveInt = 30
    runs_per_trial: PositiveInt = 3


def search_space(arguments: list[str]) -> tuple[dict[str, BaseDistribution], list[str]]:
    """The ranges among the overrides, and the other overrides."""
    space: dict[str, BaseDistribution] = {}
    fixed = []
    for argument in arguments:
        key, sweep = argument.partition("=")[0], None
        if "interval(" in argument or len(next(iter(parse([argument]).values()))) > 1:
            sweep = OverridesParser.create().parse_override(argument).value()
        if sweep is None:
            fixed.append(argument)
            continue
        require(
            of_method(key.lstrip("+")),
            f"`tune` searches the settings of a defense, model or training. Give {key} one value.",
        )
        try:
            if isinstance(sweep, IntervalSweep):
                kind = IntDistribution if isinstance(sweep.start, int) else FloatDistribution
                space[key] = kind(sweep.start, sweep.end, log="log" in sweep.tags)  # type: ignore[arg-type]
            elif isinstance(sweep, RangeSweep) and isinstance(sweep.step, int):
                values = list(map(int, sweep.range()))
                space[key] = IntDistribution(min(values), max(values), step=abs(sweep.step))
            else:
                (axis,) = parse([argument]).values()
                space[key] = CategoricalDistribution([_typed(override.value) for override in axis])
        except ValueError as error:
            raise RegeError(f"Cannot search {argument}: {error}") from None
    require(space, "Give `tune` a range, such as 'training.lr=tag(log,interval(0.001,0.1))'.")
    return space, fixed


def _typed(value: Any) -> str:
    """A value as it would be typed. Four digits of a float are enough to type it again."""
    if isinstance(value, float):
        return repr(float(f"{value:.4g}"))
    return value if isinstance(value, str) and value.isidentifier() else json.dumps(value)


def tune(arguments: list[str], options: HydraOptions) -> int:
    budget, overrides = own_settings(arguments, Budget)
    space, fixed = search_space(overrides)

    def typed(values: dict[str, Any]) -> list[str]:
        return [f"{k}={v if isinstance(v, str) else _typed(v)}" for k, v in values.items()]

    def job_at(values: dict[str, Any]) -> Job:
        (job,) = plan([*fixed, *typed(values)], options, sweep=False)
        return job

    corner = job_at({key: _first(distribution) for key, distribution in space.items()})
    require(
        corner.config["task"]["name"] in VALIDATED_TASKS,
        f"Only {' and '.join(VALIDATED_TASKS)} have validation scores to tune on.",
    )
    require(not corner.run.dry_run, "`tune` has no dry run, since each trial depends on the last.")
    ranges = [argument for argument in overrides if argument not in fixed]
    # Other code, files or ranges start a new search, and a larger budget goes on with this one.
    name = digest(corner.key, corner.code, sorted(ranges), corner.run.seed, budget.runs_per_trial)
    folder = corner.run.results_dir / "tuning" / name
    execute.require_writable(folder)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = JournalStorage(JournalFileBackend(str(folder / "study.log")))
    study = optuna.create_study(
        storage=storage, study_name=name, direction="maximize", load_if_exists=True
    )

    ended = TrialState.COMPLETE, TrialState.FAIL
    while (number := len(study.get_trials(deepcopy=False, states=ended))) < budget.trials:
        # A seed for each trial makes a resumed search go on as an unbroken one would.
        study.sampler = optuna.samplers.TPESampler(seed=number, constant_liar=False)
        trial = study.ask(space)
        job = job_at(trial.params)
        run = job.run.model_copy(update={"runs": budget.runs_per_trial, "results_dir": folder})
        nodes = {**job.nodes, "logger": options.load("logger", "none")}
        nodes["task"] = {**nodes["task"], **dict.fromkeys(nodes["task"].get("outputs", []))}
        job = replace(job, run=run, nodes=nodes, validation_only=True)
        reports = [report for _, report in execute.execute([job], options, None) if report.errors]
        if reports and reports[0].refused:
            raise RegeError(reports[0].errors[0])
        if reports:
            study.tell(trial, state=TrialState.FAIL)
            outcome = f"FAILED: {reports[0].errors[0]}"
        else:
            result = summary.result_of(job)
            require(result and result.record["metrics"], "This split has no validation nodes.")
            assert result is not None
            metric = next(iter(result.record["metrics"]))
            study.tell(trial, result.mean(metric))
            outcome = f"{metric} {result.mean(metric):.3f}"
        print(
            f"[{number + 1}/{budget.trials}] {' '.join(typed(trial.params))}: {outcome}", flush=True
        )

    trials = study.get_trials(states=ended)[: budget.trials]
    complete = [trial for trial in trials if trial.value is not None]
    if not complete:
        print("Error: every trial failed.", file=sys.stderr)
        return 1
    best = max(complete, key=lambda trial: trial.value or 0.0)
    tuning = {**dict(budget), "ranges": ranges, "validation": best.value}
    winner = replace(job_at(best.params), tuning=tuning)
    print(
        f"Best of {len(trials)} trials on validation ({best.value:.3f}):"
        f" {' '.join(typed(best.params))}"
    )
    launched = execute.execute([winner], options, None)
    summary.print_job(winner, launched[0][1] if launched else None)
    return execute.exit_code(launched)


def _first(distribution: Any) -> Any:
    return distribution.choices[0] if hasattr(distribution, "choices") else distribution.low
