"""CSV in which users' text stays text."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?$)[=+\-@\t\r]")


def inert(value: Any) -> Any:
    """A spreadsheet would run "=1+1", so such text gets an apostrophe in front."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(table: pd.DataFrame) -> str:
    text = {
        name: table[name].map(inert)
        for name in table
        if not pd.api.types.is_numeric_dtype(table[name])
    }
    safe = table.assign(**text).rename(columns=inert)
    return str(safe.to_csv(index=False, float_format="%.7g", lineterminator="\n"))
