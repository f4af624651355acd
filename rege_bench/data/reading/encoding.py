"""How a node table becomes a matrix of features. It is fitted once, and saved with the model."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from rege_bench.data.reading.cells import numbers_in
from rege_bench.data.reading.dates import day_comes_first, days_in
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, listing, rows_where, text_of
from rege_bench.errors import require
from rege_bench.settings import Savable

LARGEST = 1e18
NUMERIC = ("number", "date", "vector")


@dataclass(frozen=True)
class Feature(Savable):
    """One column of the table. A cell of a `vector` has `width` numbers, and of a `set` names."""

    name: str
    kind: Literal["number", "date", "vector", "category", "set"]
    width: int = 1
    categories: list[str] = field(default_factory=list)
    day_first: bool | None = None

    def numbers(self, table: Table, k: int, reading: Reading) -> np.ndarray:
        """The column as `width` numbers a row, with NaN for blanks."""
        if self.kind == "vector":
            return self._vectors(table, k)
        if self.kind == "date":
            given = self.day_first if reading.day_first is None else reading.day_first
            values, unread = days_in(table, k, day_comes_first(table, k, given))
        else:
            values, unread = numbers_in(table, k, reading)
        for row in np.r_[unread, np.flatnonzero(abs(values) >= LARGEST)][:1]:
            what = "date" if self.kind == "date" else "finite number below 1e18"
            raise table.error(
                row,
                f"{table.title(k)} is {table.row(row)[k]!r}, which is no {what}. Mend the cell, or"
                f" add dataset.ignore_columns={table.typed(k)} or"
                f" dataset.category_columns={table.typed(k)}.",
            )
        return values[:, None]

    def _vectors(self, table: Table, k: int) -> np.ndarray:
        lists = lists_in(table.columns[k])
        for row in rows_where(pc.not_equal(pc.list_value_length(lists), self.width))[:1]:
            raise table.error(row, f"{table.title(k)} must list {self.width:,} numbers.")
        values = np.full((len(table), self.width), np.nan)
        items = lists.flatten().cast(pa.float64()).to_numpy(zero_copy_only=False)
        require(
            not (abs(items) >= LARGEST).any(), f"{table.name}: {table.title(k)} holds infinity."
        )
        values[rows_where(lists.is_valid())] = items.reshape(-1, self.width)
        return values

    def flags(self, table: Table, k: int) -> tuple[sp.csr_array, int]:
        """One column of 0 and 1 for each category, and how many cells have none of them."""
        rows, names = names_in(table.columns[k], self.kind)
        codes = np.asarray(pc.index_in(names, pa.array(self.categories, pa.string())).fill_null(-1))
        known = codes >= 0
        entries = np.ones(known.sum(), dtype=bool), (rows[known], codes[known])
        return sp.csr_array(entries, shape=(len(table), len(self.categories))), int((~known).sum())


def lists_in(column: pa.Array) -> pa.Array:
    """A column of lists, from lists or from text such as "1,0,1" and "[0.5 0.25]"."""
    if pa.types.is_nested(column.type):
        return column
    bare = pc.utf8_trim(text_of(column), "[] \n")
    lists = pc.split_pattern_regex(bare, r"\s*,\s*|\s+")
    return pc.if_else(pc.equal(bare, ""), pa.scalar([], lists.type), lists)


def names_in(column: pa.Array, kind: str) -> tuple[np.ndarray, pa.Array]:
    """The rows and the names of a column's categories. A blank is the category ""."""
    if kind == "set":
        lists = lists_in(column)
        return np.asarray(pc.list_parent_indices(lists)), text_of(lists.flatten()).fill_null("")
    names = pc.replace_substring_regex(text_of(column).fill_null(""), r"^(-?\d+)\.0+$", r"\1")
    return np.arange(len(column)), names


@dataclass(frozen=True, eq=False)
class Scaling(Savable):
    """Blanks become `fill`, and the `scaled` columns (asinh((x − centre) / unit) − mean) / spread.

    asinh is nearly linear for the bulk of a column and logarithmic in its tails, so a few huge
    values do not flatten the rest. Each `flagged` column gets another that marks its blanks.
    """

    fill: np.ndarray
    flagged: np.ndarray
    scaled: np.ndarray
    centre: np.ndarray
    unit: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @staticmethod
    def fitted(values: np.ndarray, *, raw: bool) -> "Scaling":
        blank = np.isnan(values)
        flagged = np.flatnonzero(blank.any(axis=0))
        fill = values.mean(axis=0)
        fill[flagged] = np.nanmedian(values[:, flagged], axis=0)
        if raw or not values.size:
            return Scaling(fill, flagged, np.arange(0), *np.zeros((4, 0)))
        from sklearn.preprocessing import RobustScaler, StandardScaler

        scaled = np.flatnonzero(~((values == 0) | (values == 1) | blank).all(axis=0))
        centre, mean = np.zeros((2, len(scaled)))
        unit, spread = np.ones((2, len(scaled)))
        # Counts that are mostly 0 keep their zeros, and with them a wide table stays sparse.
        sparse = np.mean((values == 0) | blank, axis=0)[scaled] > 0.75
        for place in np.flatnonzero(sparse):
            sizes = abs(values[:, scaled[place]])
            unit[place] = np.median(sizes[sizes > 0])
        if not sparse.all():
            dense = values[:, scaled[~sparse]]
            size = np.nanmax(abs(dense), axis=0)  # scikit-learn takes a tiny spread for none.
            usual = RobustScaler(quantile_range=(10, 90)).fit(dense / size).scale_ * size
            lowest, low, middle, high = np.nanquantile(dense, [0.02, 0.25, 0.5, 0.98], axis=0)
            # Amounts that span orders of magnitude count from their low end, as in a logarithm.
            skewed = (high - middle > 5 * (middle - lowest)) & (low > lowest)
            centre[~sparse] = np.where(skewed, lowest, middle)
            unit[~sparse] = np.where(skewed, low - lowest, usual)
            standard = StandardScaler().fit(np.arcsinh((dense - centre[~sparse]) / unit[~sparse]))
            mean[~sparse], spread[~sparse] = standard.mean_, standard.scale_
        return Scaling(fill, flagged, scaled, centre, unit, mean, spread)

    def __call__(self, values: np.ndarray) -> sp.csr_array:
        blank = np.isnan(values)
        values = np.where(blank, self.fill, values)
        bent = np.arcsinh((values[:, self.scaled] - self.centre) / self.unit)
        values[:, self.scaled] = (bent - self.mean) / self.spread
        blocks = values.astype(np.float32), blank[:, self.flagged]
        return sp.hstack([sp.csr_array(block) for block in blocks], "csr", np.float32)


@dataclass(frozen=True, eq=False)
class Encoding(Savable):
    """The matrix has the numbers first, then the marks of their blanks, then the categories.

    `named` says that the table had a header. Without one, features are known by position.
    """

    features: list[Feature]
    scaling: Scaling
    named: bool

    def matrix(
        self, table: Table, columns: list[int], numbers: np.ndarray
    ) -> tuple[sp.csr_array, list[str]]:
        """`columns` are the features' places in `table`. Also gives the columns with odd cells."""
        blocks, odd = [self.scaling(numbers)], []
        for feature, k in zip(self.features, columns, strict=True):
            if feature.kind not in NUMERIC:
                flags, others = feature.flags(table, k)
                blocks.append(flags)
                odd += [f"{feature.name} ({others:,})"] * bool(others)
        return sp.hstack(blocks, "csr", np.float32), odd

    @property
    def changes_nothing(self) -> bool:
        """Whether the matrix is just the table's numbers, in the table's order."""
        numeric = all(feature.kind in ("number", "vector") for feature in self.features)
        return numeric and not (len(self.scaling.scaled) or len(self.scaling.flagged))

    def require_fit(self, name: str, matrix: sp.csr_array) -> None:
        """Refuse features that come as a plain matrix, unless the table was as good as one."""
        require(
            self.changes_nothing and matrix.shape[1] == len(self.scaling.fill),
            f"{name} is a plain matrix, and the model was fitted on a table with the columns"
            f" {listing(feature.name for feature in self.features)}. Give a table with those.",
        )


def numbers_of(
    features: list[Feature], table: Table, columns: list[int], reading: Reading
) -> np.ndarray:
    """The cells of the numeric features, side by side."""
    numeric = [(f, k) for f, k in zip(features, columns, strict=True) if f.kind in NUMERIC]
    starts = [0, *itertools.accumulate(feature.width for feature, _ in numeric)]
    values = np.empty((len(table), starts[-1]), order="F")
    for (feature, k), start in zip(numeric, starts, strict=False):
        values[:, start : start + feature.width] = feature.numbers(table, k, reading)
    return values
