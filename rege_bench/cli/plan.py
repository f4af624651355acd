"""From a command line to its distinct jobs."""

import itertools
from typing import Any, TypeVar

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException
from pydantic import ValidationError

from rege_bench.errors import RegeError, require
from rege_bench.runs.job import Job
from rege_bench.runs.options import Options
from rege_bench.runs.resolve import Override, Resolution, explained
from rege_bench.settings import Settings

SHORTHANDS = {
    key: f"task.{key}"
    for key in ("output", "overwrite", "predictions", "export", "fitted", "same_nodes")
}
MAX_JOBS = 100_000
S = TypeVar("S", bound=Settings)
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
            f"{argument} is not a finite sweep. List the values, use range(...), or search it"
            " with `tune`.",
        )
        values = list(parsed.sweep_iterator()) if parsed.is_sweep_override() else [parsed.value()]
        adds = parsed.is_add() or parsed.is_force_add()
        axes[key] = [
            Override(key, v.text if isinstance(v, QuotedString) else v, adds) for v in values
        ]
    return axes


def own_settings(arguments: list[str], kind: type[S]) -> tuple[S, list[str]]:
    """A command's own settings among the arguments, and the overrides that remain."""
    values: dict[str, Any] = {}
    overrides = []
    for argument in arguments:
        key, _, text = argument.partition("=")
        if key not in kind.model_fields:
            overrides.append(argument)
        elif isinstance(kind.model_fields[key].default, list):
            values[key] = [word.strip() for word in text.strip("[]").split(",") if word.strip()]
        else:
            values[key] = text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text
    try:
        return kind(**values), overrides
    except ValidationError as error:
        raise explained(error, "") from None


def plan(
    arguments: list[str], options: Options, *, sweep: bool, also_clean: bool = False
) -> list[Job]:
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
    grids = _narrowed(grids, typed) if experiments else [typed]
    if also_clean:
        grids = [{**grid, "attack": [Override("attack", "none")]} for grid in grids] + grids
    root = options.root()

    jobs: dict[tuple[str, str], Job] = {}
    used, reasons = set(), {}
    combinations = (overrides for grid in grids for overrides in itertools.product(*grid.values()))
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
