"""The random parts of a training step: dropout, and REGE's noise."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_generators: ContextVar[Sequence[torch.Generator] | None] = ContextVar("generators", default=None)


@contextmanager
def drawing_from(generators: Sequence[torch.Generator] | None) -> Iterator[None]:
    """For seeds that train side by side, on nodes × seeds × units. Each draws as it would alone."""
    token = _generators.set(generators)
    try:
        yield
    finally:
        _generators.reset(token)


def _drawn(fill: Callable[..., Tensor], like: Tensor) -> Tensor:
    generators = _generators.get()
    if generators is None:
        return fill(torch.empty_like(like))
    draws = like.new_empty(len(generators), len(like), like.shape[2])
    for part, generator in zip(draws.unbind(), generators, strict=True):
        fill(part, generator=generator)
    return draws.transpose(0, 1)


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Ordinary dropout. On a CPU, comparing uniform draws is four times as fast as PyTorch's."""
    if not training or rate == 0:
        return values
    mask = _drawn(Tensor.uniform_, values).ge_(rate).div_(1 - rate)
    return values * mask


def add_noise(values: Tensor, deviation: Tensor | None, nodes: Tensor | None) -> Tensor:
    """Eq. 2.9 of REGE, for `values` that belong to `nodes`, or to every node."""
    if deviation is None:
        return values
    if nodes is not None:
        deviation = deviation.index_select(0, nodes)
    deviation = deviation.view(-1, *[1] * (values.dim() - 1))
    return torch.addcmul(values, _drawn(Tensor.normal_, values), deviation)
