"""All results, by cell: the user's own where there are some, and else the reference."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rege_bench.runs.identity import settings_of
from rege_bench.runs.records import Record, Result, pool


class Cell(NamedTuple):
    """A method on a problem, with default settings. Autoencoders have no attack or rate."""

    task: str
    dataset: str
    attack: str
    rate: float | None
    method: str


def cell_of(result: Result) -> Cell:
    config = result.record["config"]
    attack = config.get("attack", {})
    method = result.option("defense") or "/".join(
        filter(None, map(result.option, ("model", "training")))
    )
    return Cell(
        config["task"]["name"],
        config["dataset"]["name"],
        attack.get("name", ""),
        attack.get("rate"),
        method,
    )


def departures(result: Result) -> dict[str, Any]:
    """The settings that differ from the defaults. Where the flips came from is not one."""
    return {key: value for key, value in result.record["changed"].items() if key != "attack.source"}


@dataclass(frozen=True)
class Found:
    """`edited` marks a user's result whose defaults are not those of the reference's."""

    result: Result
    own: bool
    edited: bool = False


def _place(cell: Cell, changes: dict[str, Any]) -> tuple[Cell, str]:
    return cell, json.dumps(changes, sort_keys=True)


def _settings(result: Result) -> dict[str, Any]:
    return {**settings_of(result.config), "attack.source": None}


class Catalogue:
    def __init__(self, own: Iterable[Record], reference: Iterable[Record]) -> None:
        self.own, self.reference = (
            sorted(
                pool(records).values(),
                key=lambda result: (bool(result.runs), result.record["created"]),
            )
            for records in (own, reference)
        )
        self._found = {
            _place(cell_of(result), departures(result)): Found(result, False)
            for result in self.reference
        }
        committed = dict(self._found)
        for result in self.own:
            place = _place(cell_of(result), departures(result))
            if result.runs or place not in committed:
                edited = place in committed and _settings(committed[place].result) != _settings(
                    result
                )
                self._found[place] = Found(result, True, edited)

    def find(self, cell: Cell, changes: dict[str, Any] | None = None) -> Found | None:
        """The cell with exactly these departures from the default settings."""
        return self._found.get(_place(cell, changes or {}))

    def result(self, cell: Cell, changes: dict[str, Any] | None = None) -> Result | None:
        found = self.find(cell, changes)
        return found.result if found and found.result.runs else None

    def results(self) -> list[Result]:
        return [found.result for found in self._found.values() if found.result.runs]

    def varied(
        self, cell: Cell, key: str, changes: dict[str, Any] | None = None
    ) -> list[tuple[Any, Result]]:
        """The cell at each value of one setting, the default included, in order.

        All are cut down to the seeds that they share, since a seed also draws the edge split.
        """
        points = []
        for result in self.results():
            if cell_of(result) != cell:
                continue
            others = {name: value for name, value in departures(result).items() if name != key}
            if others == (changes or {}):
                value: Any = result.config
                for part in key.split("."):
                    value = value[part]
                if isinstance(value, int | float):
                    points.append((value, result))
        seeds = set.intersection(*(set(result.runs) for _, result in points)) if points else set()
        return [
            (value, result.only(seeds or result.runs))
            for value, result in sorted(points, key=lambda point: point[0])
        ]
