"""The two products of a sparse matrix, with gradients of every order in both of their factors."""

from typing import Any, Self

import torch
from torch import Tensor

GATHERED = 2**24  # The most numbers that are gathered at once, off the CPU.


class Entries:
    """A matrix whose entry k lies at (`rows[k]`, `columns[k]`) and has the value `values[k]`."""

    rows: Tensor
    columns: Tensor
    values: Tensor

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    @property
    def T(self) -> "Entries":
        raise NotImplementedError

    def with_values(self, values: Tensor) -> Self:
        """The same pattern with other values, which may carry a gradient."""
        raise NotImplementedError

    def product(self, dense: Tensor) -> Tensor:
        """`self @ dense`, without gradients."""
        raise NotImplementedError

    def __matmul__(self, dense: Tensor) -> Tensor:
        if len(dense) != self.shape[1]:
            raise ValueError(f"Cannot multiply shapes {self.shape} and {tuple(dense.shape)}.")
        if needs_gradient(self.values, dense):
            product: Tensor = _Product.apply(self, self.values, dense)
            return product
        return self.product(dense)

    def sampled(self, left: Tensor, right: Tensor) -> Tensor:
        """left_i · right_j for each entry (i, j) of this pattern."""
        if (len(left), len(right)) != self.shape or left.shape[1] != right.shape[1]:
            raise ValueError(f"{left.shape} and {right.shape} are no factors of {self.shape}.")
        if needs_gradient(left, right):
            products: Tensor = _SampledProduct.apply(self, left, right)
            return products
        return _sampled(self, left, right)


def needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(part.requires_grad for part in tensors)


def as_arrays(*tensors: Tensor) -> list[Any]:
    return [part.detach().contiguous().numpy() for part in tensors]


def _sampled(pattern: Entries, left: Tensor, right: Tensor) -> Tensor:
    if left.is_cpu:
        from rege_bench.models.edge_kernels import pair_products  # numba is slow to import.

        return torch.from_numpy(
            pair_products(*as_arrays(pattern.rows, pattern.columns, left, right))
        )
    size = max(1, GATHERED // max(1, left.shape[1]))
    parts = zip(pattern.rows.split(size), pattern.columns.split(size), strict=True)
    return torch.cat([(left.detach()[i] * right.detach()[j]).sum(1) for i, j in parts])


# Each backward pass is written in the two products, so it can itself be differentiated.
class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Entries, _values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense)
        return matrix.product(dense)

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
    def forward(ctx: Any, pattern: Entries, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return _sampled(pattern, left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        weighted = ctx.pattern.with_values(gradient.contiguous())
        return None, weighted @ right, weighted.T @ left
