"""Columns of dates. pandas parses them; this settles whether the day or the month comes first."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.cells import MISSING, Values, by_row
from rege_bench.data.reading.table import Table, head_of, rows_where, text_of

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_AND_MONTH = r"^(?P<first>\d\d?)(?:/(?P<second>\d\d?)/\d\d|[-.](?P<other>\d\d?)[-.]\d{4})"
_DATE = "(?i)" + "|".join(
    [
        r"^\d{4}[-/.]\d\d?[-/.]\d",
        _DAY_AND_MONTH,
        rf"^\d\d?[ -]{_MONTH}[ -]\d",
        rf"^{_MONTH} \d\d?, \d",
    ]
)


def holds_dates(column: pa.Array) -> bool:
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return True
    head = [cell for cell in head_of(column, 20) if not re.match(MISSING, cell)]
    return 2 * sum(bool(re.match(_DATE, cell)) for cell in head) > len(head)


def day_comes_first(table: Table, k: int, otherwise: bool | None) -> bool | None:
    """For dates such as 01/02/2024, by any day above 12. None if the column has no such dates."""
    text = text_of(table.columns[k])
    parts = pc.extract_regex(text, _DAY_AND_MONTH)
    found = rows_where(parts.is_valid())
    if not len(found):
        return None
    first, *second = parts.drop_null().flatten()
    first, second = first.cast("int8"), pc.binary_join_element_wise(*second, "").cast("int8")
    days = [pc.max(numbers).as_py() > 12 for numbers in (first, second)]
    if days[0] != days[1]:
        return bool(days[0])
    if not any(days) and (otherwise is not None or "." in text[found[0]].as_py()[:3]):
        return otherwise is not False
    advice = "Add dataset.day_first=true or dataset.day_first=false."
    raise table.error(
        found[0],
        f"in {table.title(k)}, {text[found[0]]} may start with the day or the month. "
        + ("The column holds both orders; write its dates in one." if any(days) else advice),
    )


def days_in(table: Table, k: int, day_first: bool | None) -> Values:
    """Dates as days since 1970, in UTC."""
    if pa.types.is_duration(table.columns[k].type):
        spans = table.columns[k].to_pandas() / pd.Timedelta(days=1)
        return Values(spans.to_numpy(), np.arange(0))
    coded = text_of(table.columns[k]).dictionary_encode()
    dated = pc.if_else(pc.match_substring_regex(coded.dictionary, _DATE), coded.dictionary, None)
    times = pd.to_datetime(
        dated.to_pandas(), format="mixed", dayfirst=bool(day_first), utc=True, errors="coerce"
    )
    days = (times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
    return by_row(coded, pa.array(days, pa.float64(), from_pandas=True))
