"""Personalised PageRank, Π = α (I − (1 − α) Â)⁻¹, cut to each row's largest entries.

This is the graph diffusion (GDC) of Gasteiger, Weißenberger and Günnemann, NeurIPS 2019.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, progress, shared
from rege_bench.graph import Graph
from rege_bench.models.normalization import normalized
from rege_bench.models.sparse import Sparse

BLOCK = 64  # Columns solved for together. More would not stay in the processor's cache.
TOLERANCE = 1e-6


def pagerank_of(a: Sparse, signal: Tensor, teleport: float) -> Tensor:
    """Π · signal by Chebyshev's iteration, which takes a third of the plain iteration's steps."""
    damping = 1 - teleport
    rate = damping / (1 + math.sqrt(1 - damping**2))
    damped, restart = a.with_values(damping * a.values), teleport * signal
    previous, current, step = torch.zeros_like(signal), restart.clone(), 2.0
    for _ in range(math.ceil(math.log(TOLERANCE, rate))):
        step = 1 / (1 - damping**2 * step / 4)
        previous, current = current, previous.lerp_((damped @ current).add_(restart), step)
    return current


def row_matrix(values: np.ndarray, columns: np.ndarray) -> sp.csr_array:
    """The n × n matrix with these n × k entries. It keeps their order, and any zeros."""
    n, k = values.shape
    return sp.csr_array((values.ravel(), columns.ravel(), k * np.arange(n + 1)), shape=(n, n))


@shared
def largest_pageranks(structure: Graph, teleport: float, count: int) -> sp.csr_array:
    """The `count` largest entries of each row of Π, which is symmetric and is never held whole."""
    n, a = structure.num_nodes, Sparse(normalized(structure.adjacency))
    values, columns = [], []
    for start in progress(range(0, n, BLOCK), "diffusion"):
        sources = torch.arange(start, min(start + BLOCK, n))
        signal = (torch.arange(n)[:, None] == sources).to(a.values.dtype)
        largest = pagerank_of(a, signal, teleport).T.contiguous().topk(min(count, n))
        values.append(array(largest.values))
        columns.append(array(largest.indices))
    return row_matrix(np.concatenate(values), np.concatenate(columns))


def _whole(a: Sparse, teleport: float) -> Tensor:
    system = torch.eye(a.shape[0]).div_(teleport)
    system.index_put_((a.rows, a.columns), (1 - 1 / teleport) * a.values, accumulate=True)
    # The inverse comes column by column. It is symmetric, and its rows are read faster this way.
    return torch.cholesky_inverse(torch.linalg.cholesky(system)).T.contiguous()


class _Entries(torch.autograd.Function):
    """The entries `p` of Π, as a function of the entries of Â: dΠ = (1 − α)/α · Π dÂ Π."""

    @staticmethod
    def forward(
        ctx: Any, a: Sparse, _values: Tensor, p: Sparse, whole: Tensor, teleport: float
    ) -> Tensor:
        ctx.parts = a, p, whole, teleport
        return p.values.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, None, None, None]:
        a, p, whole, teleport = ctx.parts
        right = p.with_values(gradient.contiguous()) @ whole
        return None, (1 / teleport - 1) * a.sampled(whole, right.T.contiguous()), None, None, None


def relaxed_pageranks(a: Sparse, teleport: float, count: int) -> Sparse:
    """`largest_pageranks` with a gradient in the values of a symmetric Â. This holds all of Π."""
    with torch.no_grad():
        whole = _whole(a, teleport)
    p = Sparse(row_matrix(*map(array, whole.topk(min(count, len(whole))))))
    return p.with_values(_Entries.apply(a, a.values, p, whole, teleport))
