"""Linear operators for graph layers. Each is used as `operator @ dense`, with gradients."""

import copy
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from rege_bench.compute import tensor


class Operator(Protocol):
    def __matmul__(self, dense: Tensor, /) -> Tensor: ...


def whole_vectors(dense: Tensor) -> Tensor:
    """Zero columns up to a multiple of 16, on which sampled products are several times as fast."""
    return pad(dense, (0, -dense.shape[1] % 16)) if dense.shape[1] % 16 else dense


class Sparse:
    """A CSR matrix that keeps its transpose, so that backward is as cheap as forward."""

    def __init__(self, matrix: sp.csr_array) -> None:
        self._pattern = matrix
        self._starts, self.columns = tensor(matrix.indptr), tensor(matrix.indices)
        self.values = tensor(matrix.data.astype(np.result_type(matrix.dtype, np.float32)))
        self._origin: Sparse | None = None

    @cached_property
    def rows(self) -> Tensor:
        return torch.repeat_interleave(self._starts.diff())

    @cached_property
    def _transposition(self) -> tuple["Sparse", Tensor]:
        if self._origin is not None:
            return self._origin._transposition
        pattern = self._pattern
        numbered = np.arange(pattern.nnz), pattern.indices, pattern.indptr
        transposed = sp.csr_array(numbered, shape=pattern.shape).T.tocsr()
        return Sparse(transposed), tensor(transposed.data)

    @cached_property
    def T(self) -> "Sparse":
        transposed, order = self._transposition
        return transposed.with_values(self.values.detach().index_select(0, order))

    def with_values(self, values: Tensor) -> "Sparse":
        """The same pattern with other values, which may carry a gradient."""
        result = copy.copy(self)
        result.__dict__.pop("T", None)
        result.values, result._origin = values, self._origin or self
        return result

    def sampled(self, left: Tensor, right: Tensor) -> Tensor:
        """The entries of left · rightᵀ on this pattern, without gradients."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR is in beta"
            pattern = torch.sparse_csr_tensor(
                self._starts,
                self.columns,
                torch.zeros_like(self.values),
                self._pattern.shape,
                check_invariants=False,
            )
        product: Tensor = torch.sparse.sampled_addmm(pattern, left.detach(), right.detach().T)
        return product.values()

    def times(self, dense: Tensor) -> Tensor:
        # A weighted embedding bag is a CSR product, and PyTorch's fastest one.
        return embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self._starts,
            mode="sum",
            per_sample_weights=self.values.detach(),
            include_last_offset=True,
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        if torch.is_grad_enabled() and (dense.requires_grad or self.values.requires_grad):
            product: Tensor = _Product.apply(self, self.values, dense)
            return product
        return self.times(dense)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, _values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense)
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        _, for_values, for_dense = ctx.needs_input_grad
        return (
            None,
            ctx.matrix.sampled(gradient, *ctx.saved_tensors) if for_values else None,
            ctx.matrix.T.times(gradient) if for_dense else None,
        )


class Identity:
    def __matmul__(self, dense: Tensor) -> Tensor:
        return dense


@dataclass(frozen=True)
class EdgeList:
    """A square matrix given entry by entry, for patterns that change at every step."""

    rows: Tensor
    columns: Tensor
    values: Tensor

    def __matmul__(self, dense: Tensor) -> Tensor:
        messages = dense.index_select(0, self.columns) * self.values[:, None]
        return torch.zeros_like(dense).index_add(0, self.rows, messages)

    def row_sums(self, num_nodes: int) -> Tensor:
        return torch.zeros(num_nodes).index_add(0, self.rows, self.values)

    def normalized(self, num_nodes: int) -> "EdgeList":
        """D^(-1/2) (A + I) D^(-1/2), with gradients through the degrees."""
        scale = (1 + self.row_sums(num_nodes)).rsqrt()
        nodes = torch.arange(num_nodes)
        return EdgeList(
            torch.cat([self.rows, nodes]),
            torch.cat([self.columns, nodes]),
            torch.cat([scale[self.rows] * self.values * scale[self.columns], scale**2]),
        )

    @staticmethod
    def of(matrix: sp.csr_array) -> "EdgeList":
        entries = matrix.tocoo()
        return EdgeList(tensor(entries.row), tensor(entries.col), tensor(entries.data))


def operator(matrix: sp.csr_array) -> Sparse | Tensor:
    """The faster of the sparse and the dense form."""
    full = matrix.nnz > 0.3 * matrix.shape[0] * matrix.shape[1]
    return tensor(matrix.toarray()) if full else Sparse(matrix)


def normalized(adjacency: sp.csr_array) -> sp.csr_array:
    """Â = D^(-1/2) (A + I) D^(-1/2), with D the row sums of A + I."""
    looped = sp.csr_array(adjacency + sp.eye_array(adjacency.shape[0], format="csr"))
    scale = looped.sum(axis=1) ** -0.5
    looped.data *= np.repeat(scale, np.diff(looped.indptr)) * scale[looped.indices]
    return looped


def reach(matrix: sp.csr_array, rows: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
    """Some rows of a matrix, cut down to the columns that they use, and those columns."""
    part = matrix[rows]
    used = np.zeros(matrix.shape[1], dtype=bool)
    used[part.indices] = True
    entries = part.data, (used.cumsum() - 1)[part.indices], part.indptr
    return sp.csr_array(entries, shape=(len(rows), used.sum())), np.flatnonzero(used)


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """As torch's, and four times as fast on a CPU, where its Bernoulli sampler is slow."""
    if not training or rate == 0:
        return values
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate)
