"""Delimited text. Arrow splits the rows; this picks the separator and sets comments aside."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rege_bench.data.reading.table import Table, require_size
from rege_bench.errors import RegeError, require

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
SAMPLE_LINES = 200
_LEADING_COMMENT = re.compile(r"\s*(?:[#%]+(?:\s|$)|%%|```|sep=.$|$)")
_SPACED = re.compile(r" *[^,;\s]+ +[^,;\s]+( +-?\d+(,\d+)?)+ *|(?=.*\d \d)[-.\d\s]+")
_LATER_COMMENT = re.compile(rb'\n *(?:[#%]+(?:[ \t][^\n"]*)?|```)(?=\n|$)')


def utf8(name: str, content: bytes) -> bytes:
    """Checked UTF-8 with one kind of line end, and one way to write each accent."""
    try:
        fault = content.find(b"\0")
        if fault < 0 and not content.isascii():
            content = unicodedata.normalize("NFC", content.decode("utf-8-sig")).encode()
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = content.count(b"\n", 0, fault) + 1
        cause = "this is not UTF-8 text" + " (it holds a NUL)" * (content[fault] == 0)
        raise RegeError(f'{name}, line {line}: {cause}. Save it as "CSV UTF-8".')
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def data_lines(content: bytes) -> Iterator[str]:
    lines = (line.decode().strip("\n") for line in io.BytesIO(content))
    return (line for line in lines if line.strip(" \t,;|") and not _LEADING_COMMENT.match(line))


def read_delimited(name: str, content: bytes, separator: str | None = None) -> Table:
    lines = (line.decode().strip() for line in io.BytesIO(content))
    comments = list(itertools.takewhile(_LEADING_COMMENT.match, lines))
    sample = list(itertools.islice(data_lines(content), SAMPLE_LINES))
    if not sample:
        return Table(name, [], np.arange(0), raw=True)
    separator = separator or _separator(sample)
    rows = [_cells(line, separator) for line in sample]
    width = _usual_width(rows)
    require_size(name, content.count(b"\n"), width)
    content = _tidied(content, separator, len(comments))
    columns, numbers, odd = _parsed(content, separator, width, len(comments))
    if len(numbers) + len(odd) + len(comments) < content.count(b"\n") + (content[-1:] != b"\n"):
        _check_quotes(name, content, separator, len(comments))
    short = {}
    for number, text in odd.items():
        cells = _cells(text, separator)
        if not any(cells) or text.lstrip().startswith(("#", "%")):
            continue
        on_top = not len(numbers) or number < numbers[0]
        short[number] = _fitted(cells, width, rows, text) if on_top else cells
        require(
            not any(short[number][width:]),
            f"{name}, line {number}: {len(cells)} cells, where most rows have {width}. If each row"
            " lists a node and its neighbours, add dataset.format=adjlist.",
        )
    if short:  # They go back to their places, with blanks at the right.
        order = np.argsort(np.r_[numbers, list(short)], kind="stable")
        numbers = np.r_[numbers, list(short)][order]
        for k, column in enumerate(columns):
            more = pa.array(["".join(cells[k : k + 1]) for cells in short.values()])
            columns[k] = pa.concat_arrays([column, more]).take(order)
    how = (f"separated by {SEPARATORS.get(separator, separator)}",) * (width > 1)
    remarks = list(filter(None, comments))
    return Table.of_cells(name, columns, numbers, how=how, separator=separator, comments=remarks)


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    if separator not in line:  # A wide row would pass the csv module's limit for one cell.
        return [line.strip().strip('"')]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _usual_width(rows: list[list[str]]) -> int:
    widths = [len(cells) for cells in reversed(rows) if len(cells) > 1]
    return Counter(widths).most_common(1)[0][0] if 2 * len(widths) >= len(rows) else 1


def _separator(sample: list[str]) -> str:
    """The mark that gives most rows one width. Spaces come last, since cells may hold them."""

    def agreement(separator: str) -> int:
        rows = [_cells(line, separator) for line in sample]
        width = _usual_width(rows)
        return sum(len(cells) == width > 1 for cells in rows)

    # In "a b 0,5" the comma is a decimal mark, and KONECT mixes tabs into its spaces.
    spaced = sum(bool(_SPACED.fullmatch(line)) for line in sample)
    best = max(list(SEPARATORS)[:-1], key=agreement)
    return " " if spaced >= agreement(best) else best


def _tidied(content: bytes, separator: str, comments: int) -> bytes:
    """Without comments between the rows, and without the padding that Arrow would not skip."""
    body = sum(map(len, itertools.islice(io.BytesIO(content), comments)))
    if any(content.find(mark, body) >= 0 for mark in (b"#", b"%", b"`")):
        content = _LATER_COMMENT.sub(b"\n", content)
    mark = separator.encode()
    if separator == " ":
        content = content.strip(b" \t")
        padding = {b"\t": b" ", b"  ": b" ", b" \n": b"\n", b"\n ": b"\n"}
    else:
        padding = {mark + b" ": mark} if b'"' in content and b' "' in content else {}
    for padded, bare in padding.items():
        while padded in content:
            pieces = content.split(b'"')
            pieces[::2] = [piece.replace(padded, bare) for piece in pieces[::2]]
            before, content = content, b'"'.join(pieces)
            if content == before:  # What is left stands inside quotes.
                break
    return content


def _parsed(
    content: bytes, separator: str, width: int, skipped: int
) -> tuple[list[pa.Array], np.ndarray, dict[int, str]]:
    """The columns, their rows' line numbers, and the text of the rows of another width."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    names = [str(k) for k in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=2**24, skip_rows=skipped, column_names=names
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    numbers = np.arange(len(table) + len(odd), dtype=np.int32) + skipped + 1
    numbers = np.delete(numbers, np.array(list(odd), dtype=int) - skipped - 1)
    chunked = table.columns[::-1]
    del table  # Each column's chunks are then freed as soon as they are joined.
    return [chunked.pop().combine_chunks() for _ in names], numbers, odd


def _fitted(cells: list[str], width: int, rows: list[list[str]], text: str) -> list[str]:
    """A row of odd width above the others may be a title, or the header of R's `write.table`."""
    below = [row for row in rows if len(row) == width]
    is_data = cells[0].isdigit() or any(cells[0] in row for row in below)
    has_row_names = len(cells) == width - 1 and len({row[0] for row in below}) == len(below)
    if has_row_names and (text.startswith('"') or (width > 2 and not is_data)):
        return ["", *cells]
    return [text] if any(cells[width:]) and not is_data else cells


def _check_quotes(name: str, content: bytes, separator: str, skipped: int) -> None:
    """Where a cell spans lines, an unclosed quote may have swallowed rows, which Arrow allows."""
    lines = (line.decode() for line in itertools.islice(io.BytesIO(content), skipped, None))
    reader, line = csv.reader(lines, delimiter=separator, strict=True), 0
    try:
        for _ in reader:
            line = reader.line_num
    except csv.Error as error:
        raise RegeError(f"{name}, line {skipped + line + 1}: the quotes do not match.") from error
