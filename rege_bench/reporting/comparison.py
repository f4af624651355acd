"""Any results, laid out in rows and columns by the keys in which they differ."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rege_bench.errors import require
from rege_bench.reporting.catalogue import Cell, Found, of_method
from rege_bench.reporting.names import Names, metric_label, setting
from rege_bench.reporting.table import Rows, Score, Table

Keys = dict[str, Any]
REPEATS = ("dataset.split_seed", "dataset.split_number", "dataset.seed", "attack.seed")


def keys_of(cell: Cell, changes: Keys) -> Keys:
    """A cell as the overrides that ask for it. An autoencoder's `defense` is `model/training`."""
    attack = {"attack": cell.attack or None, "attack.rate": cell.rate}
    present = {key: value for key, value in attack.items() if value is not None}
    return {
        "task": cell.task,
        "dataset": cell.dataset,
        **present,
        "defense": cell.method,
        **changes,
    }


@dataclass(frozen=True)
class Entry:
    """One result, or its absence. A `heading` replaces the column's own."""

    keys: Keys
    found: Found | None
    metric: str
    published: float | None = None
    heading: str = ""


def _is_clean(keys: Keys) -> bool:
    return keys.get("attack") == "none"


class Comparison:
    """The method's keys make the rows and the problem's the columns, unless they are named.

    Results that differ only in the keys `mean_over` share a cell. Those are the splits and the
    attack's seed, unless they are named as rows or columns.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        names: Names,
        rows: Sequence[str] = (),
        columns: Sequence[str] = (),
        mean_over: Sequence[str] = (),
    ) -> None:
        self.entries, self.names = list(entries), names
        keys = list(dict.fromkeys(key for entry in self.entries for key in entry.keys))
        placed = [*rows, *columns, *mean_over]
        for key in placed:
            require(key in keys, f"{key} is not swept. The keys here are {', '.join(keys)}.")
            require(placed.count(key) == 1, f"{key} can have only one place in the table.")
        self.constant = {key: values[0] for key in keys if len(values := self._values(key)) == 1}
        free = [key for key in keys if key not in placed and key not in self.constant]
        self.mean_over = [*mean_over, *(key for key in free if key in REPEATS)]
        free = [key for key in free if key not in REPEATS]
        self.row_keys = [*rows, *filter(of_method, free)]
        self.column_keys = [*columns, *(key for key in free if not of_method(key))]
        if not self.row_keys and "defense" not in placed:
            self.row_keys = ["defense"]
        self._many_metrics = len({metric_label(entry.metric) for entry in self.entries}) > 1

        self.cells: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.cells[self.row_of(entry), self.column_of(entry)].append(entry)
        self.rows = list(dict.fromkeys(row for row, _ in self.cells))
        self.columns = list(dict.fromkeys(column for _, column in self.cells))

    def _values(self, key: str) -> list[Any]:
        """The clean graph has no say in the attack's settings, so `Clean, 1%, 10%` is enough."""
        attacked = [entry for entry in self.entries if not _is_clean(entry.keys)]
        deciding = attacked if key.startswith("attack") and attacked else self.entries
        return list({repr(e.keys.get(key)): e.keys.get(key) for e in deciding}.values())

    def words(self, keys: Keys, wanted: Sequence[str]) -> str:
        """Some of an entry's keys as a label."""
        shown = {key: keys[key] for key in wanted if key in keys}
        changes = {
            key: shown.pop(key) for key in list(shown) if of_method(key) and key != "defense"
        }
        parts = []
        if "task" in shown:
            parts.append(shown.pop("task").replace("_", " "))
        if "dataset" in shown:
            parts.append(self.names.dataset(shown.pop("dataset")))
        rate = shown.pop("attack.rate", None)
        if "attack" in shown:
            parts.append(self.names.attack(shown.pop("attack"), rate))
        elif rate is not None:
            parts.append(f"{100 * rate:g}%")
        if "defense" in shown:
            parts.append(self.names.method(shown.pop("defense"), changes))
        else:
            shown.update(changes)
        return ", ".join([*parts, *(self._short(key, value) for key, value in shown.items())])

    def _short(self, key: str, value: Any) -> str:
        """A setting by its last word, unless another key ends in that too."""
        word = key.rpartition(".")[2]
        if word.startswith("split_") and key in REPEATS:
            return f"Split {value}"
        alike = [
            other for other in (*self.row_keys, *self.column_keys) if other.endswith(f".{word}")
        ]
        return f"{word if len(alike) == 1 else key}={value}"

    def _label(self, entry: Entry, keys: list[str], takes_clean: bool) -> str:
        clean = ["attack"] * (takes_clean and _is_clean(entry.keys))
        return self.words(entry.keys, [*keys, *clean])

    def _attacks_are_rows(self) -> bool:
        return "attack" in self.row_keys or "attack.rate" in self.row_keys

    def row_of(self, entry: Entry) -> str:
        return self._label(entry, self.row_keys, self._attacks_are_rows()) or "default"

    def column_of(self, entry: Entry) -> str:
        clean_here = not self._attacks_are_rows() and self.constant.get("attack") != "none"
        text = entry.heading or self._label(entry, self.column_keys, clean_here)
        if self._many_metrics or not text:
            return f"{text} {metric_label(entry.metric)}".strip()
        return text

    def score(self, row: str, column: str) -> Score | str:
        entries = self.cells.get((row, column))
        if not entries:
            return ""
        return Score.over([e.found for e in entries], entries[0].metric, entries[0].published)

    def caption(self) -> str:
        """What is the same in every cell."""
        constant = {key: value for key, value in self.constant.items() if value is not None}
        for key in (*self.row_keys, *self.column_keys):
            constant.pop(key, None)
        text = "Scores" if self._many_metrics else metric_label(self.entries[0].metric)
        if (task := constant.pop("task", None)) not in (None, "node_classification"):
            text += f" in {task.replace('_', ' ')}"
        if "defense" in constant:
            text += f" of {self.names.method(constant.pop('defense'))}"
        if "dataset" in constant:
            text += f" on {self.names.dataset(constant.pop('dataset'))}"
        if "attack" in constant:
            attack = constant.pop("attack")
            text += (
                " without an attack" if attack == "none" else f" under {self.names.attack(attack)}"
            )
        if "attack.rate" in constant:
            text += f" at {100 * constant.pop('attack.rate'):g}%"
        if constant:
            text += ", with " + ", ".join(setting(key, value) for key, value in constant.items())
        for key in self.mean_over:
            text += f", over {len(self._values(key))} values of {key}"
        return f"{text}."

    def worst(self, row: str) -> dict[str, Score]:
        """The lowest score under any attack, for each value of the columns' other keys."""
        others = [key for key in self.column_keys if not key.startswith("attack")]
        groups: dict[str, list[Score]] = defaultdict(list)
        for column in self.columns:
            entry = next(entries[0] for (_, c), entries in self.cells.items() if c == column)
            score = self.score(row, column)
            heading = f"{self.words(entry.keys, others)} worst".strip()
            groups[heading[0].upper() + heading[1:]].append(
                score if isinstance(score, Score) else Score(None)
            )
        return {
            heading: min(scores, key=lambda score: -1 if score.mean is None else score.mean)
            for heading, scores in groups.items()
        }

    def table(self, name: str, caption: str = "", worst: bool = False) -> Table:
        lowest = {row: self.worst(row) if worst else {} for row in self.rows}
        rows: Rows = [
            (row, [*(self.score(row, column) for column in self.columns), *lowest[row].values()])
            for row in self.rows
        ]
        first = self.row_keys[0] if self.row_keys else ""
        corner = {"defense": "Method", "attack": "Attack", "dataset": "Graph"}.get(first, "Setting")
        columns = [*self.columns, *lowest[self.rows[0]]]
        notes = dict.fromkeys(note for e in self.entries if e.found for note in e.found.notes)
        return Table(name, caption or self.caption(), columns, rows, list(notes), corner=corner)
