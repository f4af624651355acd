"""A sparse matrix for patterns that are multiplied by many times.

PyTorch's own CSR product transposes the matrix again in every backward pass. This one keeps the
transpose, which makes a backward pass as cheap as a forward pass.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from rege_bench.compute import tensor
from rege_bench.models.products import Entries, needs_gradient


class Sparse(Entries):
    """A matrix in CSR form."""

    def __init__(self, matrix: sp.csr_array, device: torch.device | None = None) -> None:
        self._pattern = matrix
        self._starts = tensor(matrix.indptr, device)
        self.columns = tensor(matrix.indices, device)
        self.values = tensor(matrix.data.astype(np.result_type(matrix.dtype, np.float32)), device)
        self._origin: Sparse | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self._pattern.shape

    @cached_property
    def rows(self) -> Tensor:  # type: ignore[override]
        if self._origin is not None:
            return self._origin.rows
        return torch.repeat_interleave(self._starts.diff(), output_size=len(self.columns))

    @cached_property
    def _transposed_pattern(self) -> tuple["Sparse", Tensor]:
        """The transpose, and for each of its entries the position of that entry here."""
        if self._origin is not None:
            return self._origin._transposed_pattern
        pattern = self._pattern
        numbered = np.arange(pattern.nnz), pattern.indices, pattern.indptr
        transposed = sp.csr_array(numbered, shape=pattern.shape).T.tocsr()
        # A backward pass gets here first, and that runs outside any `torch.device` block.
        device = self.values.device
        return Sparse(transposed, device), tensor(transposed.data, device)

    @cached_property
    def _constant_transpose(self) -> "Sparse":
        transposed, order = self._transposed_pattern
        return transposed.with_values(self.values.detach().index_select(0, order))

    @property
    def T(self) -> "Sparse":
        if not needs_gradient(self.values):
            return self._constant_transpose
        transposed, order = self._transposed_pattern
        return transposed.with_values(self.values.index_select(0, order))

    def with_values(self, values: Tensor) -> "Sparse":
        result = object.__new__(Sparse)
        vars(result).update(vars(self))
        vars(result).pop("_constant_transpose", None)
        result.values = values
        result._origin = self._origin or self
        return result

    def product(self, dense: Tensor) -> Tensor:
        # A weighted embedding bag is a CSR product, and PyTorch's fastest one.
        return embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self._starts,
            mode="sum",
            per_sample_weights=self.values.detach(),
            include_last_offset=True,
        )
