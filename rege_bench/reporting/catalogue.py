"""All results, by cell: the user's own where there are some, and else the reference."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rege_bench.reporting.names import Names
from rege_bench.runs.identity import METHOD_GROUPS, code_names, settings_of
from rege_bench.runs.records import Record, Result, pool

Changes = dict[str, Any]
THREATS = {
    "validation_labels": "the validation labels too",
    "all_labels": "every label, the test nodes' included",
}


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


def departures(result: Result) -> Changes:
    """The settings that differ from the defaults. Where the flips came from is not one."""
    return {key: value for key, value in result.record["changed"].items() if key != "attack.source"}


def of_method(key: str) -> bool:
    """Whether a setting belongs to the method, and not to the problem that it is tried on."""
    return key.partition(".")[0] in METHOD_GROUPS


def _place(cell: Cell, changes: Changes) -> tuple[Cell, str]:
    return cell, json.dumps(changes, sort_keys=True)


def place_of(result: Result) -> tuple[Cell, str]:
    """Results that were asked for in the same words compete for one place in a table."""
    return _place(cell_of(result), departures(result))


def problem_of(result: Result) -> tuple[Cell, str]:
    """Results of one problem should all have met the same graph, split and flips."""
    changes = {key: value for key, value in departures(result).items() if not of_method(key)}
    return _place(cell_of(result)._replace(method=""), changes)


def comparable_settings(result: Result) -> Changes:
    settings = settings_of(result.config)
    settings.pop("attack.source", None)
    return settings


@dataclass(frozen=True)
class Found:
    """A result, with what a table must say about it.

    edited     its defaults are not those of the reference, or of the user's other runs
    outdated   its code has changed since, as a newer run of the user's shows
    caveat     a sentence on its method, and `suspect` if that decides this very score
    harmless   its attack cost the method no more than as many random flips
    """

    result: Result
    own: bool
    edited: bool = False
    outdated: bool = False
    caveat: str = ""
    suspect: bool = False
    harmless: bool = False
    notes: tuple[str, ...] = ()


def _code_versions(result: Result) -> list[tuple[object, str | None]]:
    """For the whole job and for its method alone: which classes ran, and their code's hash."""
    method = {group: node for group, node in result.config.items() if group in METHOD_GROUPS}
    return [
        ((field, *sorted(name.rpartition(".")[2] for name in code_names(config))), code)
        for field, config in (("code", result.config), ("method_code", method))
        for code in [result.record.get(field)]
    ]


class Catalogue:
    def __init__(self, own: Iterable[Record], reference: Iterable[Record]) -> None:
        self._index(pool(own).values(), pool(reference).values())

    def _index(self, own: Iterable[Result], reference: Iterable[Result]) -> None:
        self.own, self.reference = (
            sorted(results, key=lambda result: result.record["created"])
            for results in (own, reference)
        )
        self.names = Names(result.record for result in self.own)
        self._committed = {place_of(result): result for result in self.reference}
        self._newest_code = dict(pair for result in self.own for pair in _code_versions(result))
        self._rivals = defaultdict(list)
        for result in self.own:
            self._rivals[place_of(result)].append(result)
        self._shown = {place: (result, False) for place, result in self._committed.items()}
        for place, rivals in self._rivals.items():
            if rivals[-1].has_history or place not in self._committed:
                self._shown[place] = rivals[-1], True

    def found(self, result: Result, own: bool) -> Found:
        cell, place = cell_of(result), place_of(result)
        others = (
            [self._committed[place]] if place in self._committed else self._rivals.get(place, [])
        )
        return Found(
            result,
            own,
            own and any(comparable_settings(r) != comparable_settings(result) for r in others),
            own and any(self._newest_code[kind] != code for kind, code in _code_versions(result)),
            self.names.caveat(cell.method),
            self.names.caveat_applies(cell.method, cell.dataset),
            self._is_harmless(result),
            self._notes(result),
        )

    def _is_harmless(self, result: Result) -> bool:
        cell, flips = cell_of(result), result.record["flips"]
        if (
            cell.attack == "random"
            or not (result.runs and any(flips.values()))
            or "targets" in flips
        ):
            return False
        changes = {k: v for k, v in departures(result).items() if not k.startswith("attack.")}
        control = self.result(cell._replace(attack="random"), changes)
        clean = self.result(cell._replace(attack="none", rate=None), changes)
        if control is None:
            return False
        metric = result.test_metrics()[0]
        ignores_edges = (
            clean is not None
            and clean.values(metric)[0] == result.values(metric)[0] == control.values(metric)[0]
        )
        return result.mean(metric) >= control.mean(metric) and not ignores_edges

    def _notes(self, result: Result) -> tuple[str, ...]:
        cell, notes = cell_of(result), []
        if tuning := result.record.get("tuning"):
            method = self.names.method(cell.method)
            notes.append(f"{method} was tuned on validation in {tuning['trials']} trials.")
        attack = self.names.attack(cell.attack)
        if known := THREATS.get(result.config.get("attack", {}).get("knows")):
            notes.append(f"{attack}: the attacker knows {known}.")
        if "targets" in result.record["flips"]:
            notes.append(f"{attack}: scored on the targets, whose labels the attacker knows.")
        return tuple(notes)

    def methods_on(self, problems: list[tuple[Cell, Changes]]) -> set[str]:
        """The methods that have most of these cells, and those of the user's that have any."""
        counts: Counter[str] = Counter()
        own = set()
        for method in {cell.method for cell, _ in self._shown}:
            for cell, changes in problems:
                if shown := self._shown.get(_place(cell._replace(method=method), changes)):
                    counts[method] += 1
                    own |= {method} if shown[1] else set()
        return own | {method for method, count in counts.items() if 2 * count > len(problems)}

    def find(self, cell: Cell, changes: Changes | None = None) -> Found | None:
        """The cell with exactly these departures from the default settings."""
        shown = self._shown.get(_place(cell, changes or {}))
        return self.found(*shown) if shown else None

    def result(self, cell: Cell, changes: Changes | None = None) -> Result | None:
        result, _ = self._shown.get(_place(cell, changes or {}), (None, False))
        return result if result and result.runs else None

    def results(self) -> list[Result]:
        return [result for result, _ in self._shown.values() if result.runs]

    def distinguishing(self, result: Result) -> Changes:
        """The departures of a user's result, and the defaults in which its rivals differ."""
        settings = comparable_settings(result)
        rivals = [comparable_settings(rival) for rival in self._rivals.get(place_of(result), [])]
        keys = sorted({key for rival in rivals for key in rival})
        differing = [key for key in keys if any(r.get(key) != settings.get(key) for r in rivals)]
        return {**departures(result), **{key: settings.get(key) for key in differing}}

    def settled(self) -> "Catalogue":
        """The catalogue for means over many cells, where no single cell can carry a mark.

        A user's result counts only if it needs none, and has the seeds of the one that it
        replaces. Flips other than the reference's count once every method has met them.
        """
        sound = {}
        for place, (result, own) in self._shown.items():
            if own and result.runs:
                found, committed = self.found(result, own), self._committed.get(place, result)
                if not (found.edited or found.outdated) and len(result.runs) >= len(committed.runs):
                    sound[place] = result
        graphs = defaultdict(set)
        for result in {**self._committed, **sound}.values():
            graphs[problem_of(result)].add(result.graph)
        committed_graph = {problem_of(result): result.graph for result in self.reference}
        kept = [
            result
            for result in sound.values()
            if len(graphs[problem_of(result)]) == 1
            or result.graph == committed_graph.get(problem_of(result))
        ]
        settled = Catalogue([], [])
        settled._index(kept, self.reference)
        return settled

    def varied(
        self, cell: Cell, key: str, changes: Changes | None = None
    ) -> list[tuple[Any, Result]]:
        """The cell at each value of one setting, the default included, in order.

        All are cut down to the seeds that they share, since a seed also draws the edge split.
        """
        points = []
        for result in self.results():
            if cell_of(result) != cell:
                continue
            others = {name: value for name, value in departures(result).items() if name != key}
            value = settings_of(result.config).get(key)
            if others == (changes or {}) and isinstance(value, int | float):
                points.append((value, result))
        seeds = set.intersection(*(set(result.runs) for _, result in points)) if points else set()
        return [
            (value, result.only(seeds or result.runs))
            for value, result in sorted(points, key=lambda point: point[0])
        ]
