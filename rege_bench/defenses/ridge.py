"""Ridge regression on fixed features, with each row's leave-one-out prediction in closed form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.models.dense import matmul
from rege_bench.models.operators import operator
from rege_bench.settings import Savable

ROWS_AT_ONCE = 4096
DENSE_FROM = 0.1  # The share of entries past which a dense product is the faster one.


@dataclass(frozen=True, eq=False)
class LinearMap(Savable):
    weight: Tensor
    bias: Tensor

    def __call__(self, x: sp.csr_array) -> Tensor:
        return operator(x) @ self.weight + self.bias


def _centred_gram(x: sp.csr_array, by_rows: bool) -> np.ndarray:
    """In double precision, since centring cancels most of the digits on a large graph."""
    factor = (x if by_rows else x.T).astype(float)
    if x.nnz > DENSE_FROM * np.prod(x.shape):
        factor = factor.toarray()
    gram = factor @ factor.T
    gram = gram.toarray() if sp.issparse(gram) else gram
    if by_rows:
        return np.asarray(gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean())
    sums = factor.sum(axis=1)
    return np.asarray(gram - np.outer(sums, sums) / x.shape[0])


class Ridge:
    """Least squares for any targets, with the features and the targets centred.

    It inverts the Gram matrix of the rows or of the columns, whichever is smaller.
    """

    def __init__(self, x: sp.csr_array, penalty: float) -> None:
        self._rows, self._penalty, self._by_rows = x, penalty, x.shape[0] < x.shape[1]
        self._x, self._mean = operator(x), tensor(x.astype(float).mean(axis=0))
        gram = torch.as_tensor(_centred_gram(x, self._by_rows))
        gram.diagonal().add_(penalty)
        self._inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram)).to(self._mean.dtype)

    @cached_property
    def leverage(self) -> Tensor:
        """The hat matrix's diagonal: how much of a row's prediction comes from its own target."""
        count = self._rows.shape[0]
        if self._by_rows:
            return 1 - self._penalty * self._inverse.diagonal() + 1 / count
        blocks = (self._rows[k : k + ROWS_AT_ONCE] for k in range(0, count, ROWS_AT_ONCE))
        return torch.cat(list(map(self._leverage_of, blocks))) + 1 / count

    def _leverage_of(self, x: sp.csr_array) -> Tensor:
        solved = operator(x) @ self._inverse - self._mean[None] @ self._inverse
        return (solved * (tensor(x.toarray()) - self._mean)).sum(1)

    def fit(self, targets: Tensor) -> LinearMap:
        centred = targets - targets.mean(0)
        if self._by_rows:
            shares = matmul(self._inverse, centred)
            weight = self._x.T @ (shares - shares.mean(0))
        else:
            weight = matmul(self._inverse, self._x.T @ centred)
        return LinearMap(weight, targets.mean(0) - (self._mean[:, None] * weight).sum(0))

    def left_out(self, fitted: LinearMap, targets: Tensor) -> Tensor:
        """What each row would be given by a fit to all the other rows."""
        leverage = self.leverage[:, None].clamp(max=0.999)
        return (self._x @ fitted.weight + fitted.bias - leverage * targets) / (1 - leverage)


def word_weights(x: sp.csr_array, most: int) -> np.ndarray:
    """Inverse document frequencies for a binary bag of words, and ones for any other features.

    Where both the nodes and the features number more than `most`, the rarest features get 0.
    """
    counts = np.bincount(x.indices, minlength=x.shape[1])
    weights = np.log(x.shape[0] / (1 + counts)) + 1 if (x.data == 1).all() else np.ones(len(counts))
    if min(x.shape) > most:
        weights[np.argsort(-counts, kind="stable")[most:]] = 0
    return weights.astype(np.float32)
