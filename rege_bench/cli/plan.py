"""From a command line to its distinct jobs."""

import itertools
from typing import Any

from hydra import compose
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from rege_bench.cli.options import Options
from rege_bench.cli.resolve import Override, Resolution
from rege_bench.errors import RegeError, require
from rege_bench.runs.job import Job

SHORTHANDS = {"output": "task.output", "overwrite": "task.overwrite"}
MAX_JOBS = 100_000
Axes = dict[str, list[Override]]


def parse(arguments: list[str]) -> Axes:
    """Each key's values, in Hydra's override grammar."""
    axes: Axes = {}
    parser = OverridesParser.create()
    for argument in arguments:
        try:
            parsed = parser.parse_override(argument)
        except HydraException as error:
            key, _, value = argument.partition("=")
            raise RegeError(
                f"Cannot read {argument!r}. Write key=value, and quote a value with unusual "
                f"characters twice: \"{key}='{value or '...'}'\"."
            ) from error
        key = SHORTHANDS.get(parsed.key_or_group, parsed.key_or_group)
        require(not parsed.is_delete(), f"Cannot delete {key}. Set it to another value.")
        require(
            parsed.is_discrete_sweep() or not parsed.is_sweep_override(),
            f"{argument} is not a finite sweep. List the values, or use range(...).",
        )
        values = list(parsed.sweep_iterator()) if parsed.is_sweep_override() else [parsed.value()]
        adds = parsed.is_add() or parsed.is_force_add()
        axes[key] = [
            Override(key, v.text if isinstance(v, QuotedString) else v, adds) for v in values
        ]
    return axes


def plan(arguments: list[str], options: Options, *, sweep: bool) -> list[Job]:
    """In a sweep, a job drops the overrides that it would ignore, and equal jobs run once.

    An override that no job uses is an error.
    """
    typed = parse(arguments)
    experiments = typed.pop("experiment", [])
    require(
        sweep or not (experiments or any(len(axis) > 1 for axis in typed.values())),
        "Several values or an experiment make a sweep. Add -m before the overrides.",
    )
    grids = [grid for chosen in experiments for grid in _grids(str(chosen.value), options)]
    root: Any = OmegaConf.to_container(compose("config"))

    jobs: dict[tuple[str, str], Job] = {}
    used, reasons = set(), {}
    combinations = (
        overrides
        for grid in (_narrowed(grids, typed) if experiments else [typed])
        for overrides in itertools.product(*grid.values())
    )
    for count, overrides in enumerate(combinations):
        require(count < MAX_JOBS, f"A sweep can have at most {MAX_JOBS:,} jobs.")
        resolution = Resolution(options, root, list(overrides))
        job = resolution.job()
        for override in overrides:
            if override.key in resolution.ignored:
                reasons[str(override)] = resolution.ignored[override.key]
            else:
                used.add(str(override))
        # A cell that two experiments share runs once, with the larger number of seeds.
        name = job.key, repr((job.run.model_dump(exclude={"runs"}), job.nodes["task"]))
        if name not in jobs or job.run.runs > jobs[name].run.runs:
            jobs[name] = job
    for text in (str(override) for axis in typed.values() for override in axis):
        require(text in used, reasons.get(text, f"No job uses {text}."))
    return list(jobs.values())


def _grids(name: str, options: Options) -> list[Axes]:
    experiment = options.load("experiment", name)
    included = [grid for inner in experiment.get("include", []) for grid in _grids(inner, options)]
    return included + [parse(line.split()) for line in experiment.get("grids", [])]


def _narrowed(grids: list[Axes], typed: Axes) -> list[Axes]:
    """Typed values pick among an experiment's own, or else take their place."""
    for key, axis in typed.items():
        wanted = set(map(str, axis))
        offered = {str(override) for grid in grids for override in grid.get(key, [])}
        if key not in ("runs", "seed") and wanted <= offered:
            grids = [
                {**grid, key: [o for o in grid[key] if str(o) in wanted]}
                for grid in grids
                if key in grid
            ]
        else:
            grids = [{**grid, key: axis} for grid in grids]
    return grids
