"""The random parts of a training step: dropout, and REGE's noise."""

import torch
from torch import Tensor


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Ordinary dropout. On a CPU, comparing uniform draws is four times as fast as PyTorch's."""
    if not training or rate == 0:
        return values
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate)


def add_noise(values: Tensor, deviation: Tensor | None, nodes: Tensor | None) -> Tensor:
    """Eq. 2.9 of REGE, for `values` that belong to `nodes`, or to every node."""
    if deviation is None:
        return values
    if nodes is not None:
        deviation = deviation.index_select(0, nodes)
    return torch.addcmul(values, torch.randn_like(values), deviation)
