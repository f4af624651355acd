"""Ridge regression on fixed features, with each row's leave-one-out prediction in closed form."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.models.dense import matmul
from rege_bench.models.operators import operator
from rege_bench.settings import Savable

ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class LinearMap(Savable):
    weight: Tensor
    bias: Tensor

    def __call__(self, x: sp.csr_array) -> Tensor:
        return operator(x) @ self.weight + self.bias


class Ridge:
    """Least squares for any targets, with the features and the targets centred.

    It inverts the Gram matrix of the rows or of the columns, whichever is smaller. `leverage` is
    the diagonal of the hat matrix: how much of a row's prediction comes from its own target.
    """

    def __init__(self, x: sp.csr_array, penalty: float) -> None:
        rows, columns = x.shape
        self._x, self._transposed = operator(x), operator(sp.csr_array(x.T))
        self._mean, self._by_rows = tensor(x.mean(axis=0)), rows < columns
        if self._by_rows:
            gram = tensor((x @ x.T).toarray()).double()
            gram = gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()
        else:
            mean = self._mean.double()
            gram = tensor((x.T @ x).toarray()).double() - rows * torch.outer(mean, mean)
        gram.diagonal().add_(penalty)
        self._inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram)).to(self._mean.dtype)
        if self._by_rows:
            self.leverage = 1 - penalty * self._inverse.diagonal() + 1 / rows
        else:
            blocks = (x[start : start + ROWS_AT_ONCE] for start in range(0, rows, ROWS_AT_ONCE))
            self.leverage = torch.cat(list(map(self._leverage_of, blocks))) + 1 / rows

    def _leverage_of(self, x: sp.csr_array) -> Tensor:
        solved = operator(x) @ self._inverse - self._mean[None] @ self._inverse
        return (solved * (tensor(x.toarray()) - self._mean)).sum(1)

    def fit(self, targets: Tensor) -> LinearMap:
        centred = targets - targets.mean(0)
        if self._by_rows:
            shares = matmul(self._inverse, centred)
            weight = self._transposed @ (shares - shares.mean(0))
        else:
            weight = matmul(self._inverse, self._transposed @ centred)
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
