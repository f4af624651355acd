"""Delimited text as people save it: the one place that splits rows and reads numbers."""

import csv
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rege_bench.errors import RegeError, require

MAX_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
PREAMBLE_ROWS = 12  # How far down a header is looked for.
SEPARATORS = ("\t", ";", ",", "|", " ")
_COMMENT = re.compile(r"\s*(?:[#%]+(?:\s|$)|sep=.\s*$)")

Row = tuple[int, list[str]]


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell).lower()


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell) is not None


@dataclass(frozen=True)
class Layout:
    """The header's names, if there is one, and the line after which the data starts."""

    names: list[str] | None
    after: int


class TextTable:
    """Rows of stripped text cells, each with its line number. Blank rows and comments are gone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        try:
            require(
                path.stat().st_size <= MAX_BYTES,
                f"{path} is over the limit of 2 GB for a text file.",
            )
            text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise RegeError(f"Cannot read {path}: {error.strerror}.") from error
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self.error(
                line, 'this is not UTF-8 text. Save the file as "CSV UTF-8".'
            ) from None
        require(
            "\0" not in text,
            f'{path}, line 1: this is not UTF-8 text. Save the file as "CSV UTF-8".',
        )
        require(text.count("\n") <= MAX_ROWS, f"{path} is over the limit of {MAX_ROWS:,} rows.")
        self._lines = unicodedata.normalize("NFC", text).split("\n")
        self.separator, self.width = self._shape()

    def error(self, line: int, cause: str) -> RegeError:
        return RegeError(f"{self.path}, line {line}: {cause}")

    def _shape(self) -> tuple[str, int]:
        """The first separator that splits most rows, and the usual number of cells."""
        content = (
            line for line in self._lines if line.strip(" \t,;|") and not _COMMENT.match(line)
        )
        sample = list(itertools.islice(content, 200))
        # In "a b 0,5" the comma is a decimal mark.
        spaced = sum(
            bool(
                re.fullmatch(r"[^,;\t]+( +-?\d+(,\d+)?)+ *", line)
                and re.search(r" -?\d+,\d+ *$", line)
                and len(line.split()) > 2
            )
            for line in sample
        )
        for separator in (" ",) if 2 * spaced > len(sample) else SEPARATORS:
            widths = [_width(line, separator) for line in sample]
            split = [width for width in widths if width > 1]
            if split and 2 * len(split) >= len(widths):
                return separator, Counter(reversed(split)).most_common(1)[0][0]
        if sample:
            raise self.error(
                self._lines.index(sample[-1]) + 1,
                "expected columns, separated by commas, semicolons, tabs or spaces.",
            )
        return ",", 2

    def rows(self, after: int = 0) -> Iterator[Row]:
        lines = (
            "" if line[:1] in "#%s \t" and _COMMENT.match(line) else line
            for line in itertools.islice(self._lines, after, None)
        )
        reader, start = _split(lines, self.separator), after + 1
        try:
            for raw in reader:
                line, start = start, after + reader.line_num + 1
                cells = list(map(str.strip, raw))
                if any(cells) and not (cells[0][:1] in ("#", "%") and self._is_remark(line, cells)):
                    yield line, cells
        except csv.Error as error:
            raise self.error(start, f"the quotes do not match ({error}).") from None

    def _is_remark(self, line: int, cells: list[str]) -> bool:
        """For a row that starts with # or % and no space: "#note" is one, and "#tag,a" is data."""
        if self._lines[line - 1].lstrip().startswith('"'):
            return False
        if self.separator == " " and len(cells) == self.width:
            raise self.error(
                line,
                f"{cells[0]} may start a comment or be an id. Put a space after its first"
                " character, or quote it.",
            )
        return len(cells) != self.width or not any(cells[1:])

    def layout(
        self, is_header: Callable[[list[str]], bool], first_row_is_header: Callable[[Row], bool]
    ) -> Layout:
        """Find the header by its names, or else skip the titles and judge the first row."""
        top = list(itertools.islice(self.rows(), PREAMBLE_ROWS))
        position = next((k for k, (_, cells) in enumerate(top) if is_header(cells)), None)
        named = position is not None
        if position is None:
            titles = itertools.takewhile(lambda row: self._is_title(row[1]), top)
            position = len(list(titles))
            if position == len(top):
                position = 0
        if position:
            self.notes.append(
                f"{self.path.name}: skipped {position} title line{'s' * (position > 1)}."
            )
        if not top:
            return Layout(None, 0)
        line, cells = top[position]
        if not (named or first_row_is_header(top[position])):
            return Layout(None, line - 1)
        if not named:
            self.notes.append(f"{self.path.name}: took line {line} for a header.")
        following = top[position + 1 : position + 2]
        if following and len(following[0][1]) == len(cells) + 1 and following[0][1][-1]:
            cells = ["", *cells]  # R's write.table gives its row names no heading.
        return Layout([column_name(cell) for cell in cells], line)

    def _is_title(self, cells: list[str]) -> bool:
        alone = not any(cells[1:]) and (len(cells) == 1 or " " in cells[0])
        return alone or (
            len(cells) > self.width and self.separator == " " and not is_number(cells[-1])
        )

    def data(self, layout: Layout, width: int) -> Iterator[Row]:
        """The rows below the header, each of `width` cells."""
        for line, cells in self.rows(layout.after):
            if len(cells) != width:
                if any(cells[width:]):
                    raise self.error(line, f"{len(cells)} cells, where {width} are expected.")
                cells = (cells + [""] * width)[:width]
            yield line, cells


def _width(line: str, separator: str) -> int:
    try:
        return len(next(_split([line], separator)))
    except csv.Error:  # The quotes only make sense with another separator.
        return 1


def _split(lines: Iterable[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = (line.rstrip(" ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)


class Numbers:
    """Reads a file's numbers with a decimal point or comma. `finish` refuses an ambiguous mark."""

    _THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    _WORDS = (("true", "1"), ("false", "0"), ("−", "-"), (",", "."))

    def __init__(self, table: TextTable, what: str) -> None:
        self._table, self._what = table, what
        self._first: dict[str, tuple[int, str]] = {}
        self._certain: set[str] = set()

    def read(self, cells: list[str], line_of: Callable[[int], int]) -> np.ndarray:
        joined = "".join(cells)
        for mark in {".", ","} - self._certain:
            if mark in joined:
                for k, cell in enumerate(cells):
                    if mark in cell:
                        self._first.setdefault(mark, (line_of(k), cell))
                        if not self._THOUSANDS.fullmatch(cell):
                            self._certain.add(mark)
                            break
        try:
            values = np.array(cells, dtype=float)
        except ValueError:
            values = np.array([self._spelled(cell) for cell in cells])
        bad = np.flatnonzero(~(abs(values) < 1e18))
        if len(bad):
            found = repr(cells[bad[0]]) if cells[bad[0]] else "empty"
            raise self._table.error(
                line_of(int(bad[0])),
                f"{self._what} is {found}, which is not a finite number below 1e18.",
            )
        return values

    def _spelled(self, cell: str) -> float:
        cell = cell.lower()
        for word, plain in self._WORDS:
            cell = cell.replace(word, plain)
        return float(cell) if is_number(cell) else np.nan

    def finish(self) -> None:
        if len(self._first) == 2:
            (line, cell), (_, other) = sorted(self._first.values(), reverse=True)
            raise self._table.error(
                line,
                f"{cell} and {other} use different decimal marks. Use one, and no thousands"
                " separator.",
            )
        for mark, (line, cell) in self._first.items():
            if mark not in self._certain and (mark == "," or self._table.separator == ";"):
                raise self._table.error(
                    line,
                    f"{cell} may have a decimal mark or a thousands separator. Write it as"
                    f" {cell.replace(mark, '')} or {cell}0.",
                )
