"""A sparse matrix whose products have gradients of every order, in both of their factors.

PyTorch's own CSR product transposes the matrix again in every backward pass. This one keeps the
transpose, which makes a backward pass as cheap as a forward pass.
"""

import copy
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from rege_bench.compute import tensor

VECTOR_WIDTH = 16  # Sampled products are several times as fast on multiples of this many columns.


class Sparse:
    """A CSR matrix. Entry k lies at (`rows[k]`, `columns[k]`) and has the value `values[k]`."""

    def __init__(self, matrix: sp.csr_array, device: torch.device | None = None) -> None:
        self.shape = matrix.shape
        self._pattern = matrix
        self._starts = tensor(matrix.indptr, device)
        self.columns = tensor(matrix.indices, device)
        self.values = tensor(matrix.data.astype(np.result_type(matrix.dtype, np.float32)), device)
        self._origin: Sparse | None = None

    @cached_property
    def rows(self) -> Tensor:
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
        if not _needs_gradient(self.values):
            return self._constant_transpose
        transposed, order = self._transposed_pattern
        return transposed.with_values(self.values.index_select(0, order))

    def with_values(self, values: Tensor) -> "Sparse":
        """The same pattern with other values, which may carry a gradient."""
        result = copy.copy(self)
        result.__dict__.pop("_constant_transpose", None)
        result.values = values
        result._origin = self._origin or self
        return result

    def __matmul__(self, dense: Tensor) -> Tensor:
        if _needs_gradient(self.values, dense):
            product: Tensor = _Product.apply(self, self.values, dense)
            return product
        return self._product(dense)

    def sampled(self, left: Tensor, right: Tensor) -> Tensor:
        """left_i · right_j for each entry (i, j) of this pattern."""
        if padding := -left.shape[1] % VECTOR_WIDTH:
            left, right = pad(left, (0, padding)), pad(right, (0, padding))
        if _needs_gradient(left, right):
            products: Tensor = _SampledProduct.apply(self, left, right)
            return products
        return self._sampled_product(left, right)

    def _product(self, dense: Tensor) -> Tensor:
        # A weighted embedding bag is a CSR product, and PyTorch's fastest one.
        return embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self._starts,
            mode="sum",
            per_sample_weights=self.values.detach(),
            include_last_offset=True,
        )

    def _sampled_product(self, left: Tensor, right: Tensor) -> Tensor:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR is in beta"
            pattern = torch.sparse_csr_tensor(
                self._starts,
                self.columns,
                left.new_zeros(len(self.columns)),
                self.shape,
                device=left.device,
                check_invariants=False,
            )
        product: Tensor = torch.sparse.sampled_addmm(pattern, left.detach(), right.detach().T)
        return product.values()


def _needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(part.requires_grad for part in tensors)


# Each backward pass is written in the two products, so it can itself be differentiated.
class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, _values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense)
        return matrix._product(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        _, for_values, for_dense = ctx.needs_input_grad
        return (
            None,
            ctx.matrix.sampled(gradient, *ctx.saved_tensors) if for_values else None,
            ctx.matrix.T @ gradient if for_dense else None,
        )


class _SampledProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Sparse, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return pattern._sampled_product(left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        weighted = ctx.pattern.with_values(gradient.contiguous())
        return None, weighted @ right, weighted.T @ left
