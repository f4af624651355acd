"""Large dense products, on the faster of PyTorch's two CPU libraries.

`@` calls MKL, which leaves the widest instructions of AMD's CPUs unused. oneDNN ships in the same
wheel, picks its kernels by instruction set alone, and is two to three times as fast there.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

LEAST_MULTIPLICATIONS = 3_000_000  # Below this, oneDNN's set-up costs more than it saves.


@cache
def _has_onednn() -> bool:
    wide = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return wide and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """left @ right for two matrices, with gradients of every order."""
    large = left.numel() * right.shape[1] >= LEAST_MULTIPLICATIONS
    if not (large and left.is_cpu and left.dtype == torch.float32 and _has_onednn()):
        return left @ right
    if torch.is_grad_enabled() and (left.requires_grad or right.requires_grad):
        product: Tensor = _Product.apply(left, right)
        return product
    return _onednn(left, right)


def _onednn(left: Tensor, right: Tensor) -> Tensor:
    # The kernel would copy a transposed left factor, so the larger factor goes on the right.
    if not left.is_contiguous() and left.numel() > right.numel() + len(left) * right.shape[1]:
        return _onednn(right.T, left.T).T.contiguous()
    if not (right.is_contiguous() or right.T.is_contiguous()):
        right = right.contiguous()
    product: Tensor = torch.ops.mkldnn._linear_pointwise(
        left.detach().contiguous(), right.detach().T, None, "none", [], ""
    )
    return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _onednn(left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = ctx.saved_tensors
        return (
            matmul(gradient, right.T) if ctx.needs_input_grad[0] else None,
            matmul(left.T, gradient) if ctx.needs_input_grad[1] else None,
        )
