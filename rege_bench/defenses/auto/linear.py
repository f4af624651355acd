"""The linear experts: logistic regression on some blocks of columns, and label propagation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import one_hot

from rege_bench.compute import array, tensor
from rege_bench.defenses.auto.inputs import SAMPLED_ROWS, sample_of
from rege_bench.defenses.auto.surroundings import Known, Surroundings
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Savable

MOST_ROWS = 50_000
ON_THEIR_OWN_SCALES = ("role",)


class Expert(Savable):
    """One opinion on every node's class."""

    def logits(self, surroundings: Surroundings) -> Tensor:
        raise NotImplementedError

    def logits_at(self, surroundings: Surroundings, nodes: Tensor) -> Tensor:
        return self.logits(surroundings)[nodes]


def block_of(name: str, surroundings: Surroundings, known: Known | None) -> Tensor:
    if name == "labels":
        assert known is not None
        return known.around(surroundings)
    block: Tensor = getattr(surroundings, name)
    return block


def standardising(name: str, block: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and the factors that give a block's rows a mean squared length of 1."""
    rows = block[tensor(sample_of(len(block), SAMPLED_ROWS))]
    variance = (rows - rows.mean(0)).square().mean(0)
    if name in ON_THEIR_OWN_SCALES:
        return rows.mean(0), (len(variance) * (variance + 1e-3)).rsqrt()
    return rows.mean(0), (variance.sum() + 1e-6).rsqrt().expand(len(variance))


def minimised(
    objective: Callable[[Tensor], tuple[Tensor, Tensor]], start: Tensor, steps: int
) -> Tensor:
    """L-BFGS on a function that returns its value and its gradient."""

    def flat(values: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(tensor(values).reshape(start.shape))
        return value.item(), array(gradient).ravel().astype(float)

    options = {"maxiter": steps, "ftol": 1e-4, "maxcor": 5}
    found = minimize(flat, array(start).ravel(), jac=True, method="L-BFGS-B", options=options)
    return tensor(found.x).reshape(start.shape)


@dataclass(frozen=True, eq=False)
class Linear(Expert):
    """Each named block times its weights. `known` is kept only if a block reads the labels."""

    weights: dict[str, Tensor]
    bias: Tensor
    known: Known | None

    @staticmethod
    def fit(
        surroundings: Surroundings, known: Known, blocks: tuple[str, ...], penalty: float
    ) -> "Linear":
        taught = known.only(sample_of(len(known.nodes), MOST_ROWS))
        dense = {name: block_of(name, surroundings, known) for name in blocks if name != "words"}
        centres, factors = zip(*(standardising(*item) for item in dense.items()), strict=True)
        centre, factor = torch.cat(centres), torch.cat(factors)
        rows = torch.cat([block[tensor(taught.nodes)] for block in dense.values()], dim=1)
        words = surroundings.words[taught.nodes] if "words" in blocks else None
        on_rows, on_words, bias = _logistic((rows - centre) * factor, words, taught, penalty)
        on_rows = on_rows * factor[:, None]
        widths = [block.shape[1] for block in dense.values()]
        weights = dict(zip(dense, on_rows.split(widths), strict=True))
        if len(on_words):
            weights["words"] = on_words
        return Linear(weights, bias - centre @ on_rows, known.if_read_by(blocks))

    def logits(self, surroundings: Surroundings) -> Tensor:
        total = self.bias
        for name, weights in self.weights.items():
            if name == "labels":
                total = total + block_of(name, surroundings, self.known) @ weights
            else:
                total = total + surroundings.times(name, weights)
        return total


def _logistic(
    rows: Tensor, words: sp.csr_array | None, known: Known, penalty: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The weights of the dense columns, those of the words, and the bias."""
    sparse = Sparse(words) if words is not None and words.shape[1] else None
    sizes = [rows.shape[1], 0 if sparse is None else sparse.shape[1], 1]
    answers = one_hot(tensor(known.classes), known.num_classes).to(rows.dtype)
    log_prior = known.prior().log()

    def objective(weights: Tensor) -> tuple[Tensor, Tensor]:
        on_rows, on_words, bias = weights.split(sizes)
        logits = rows @ on_rows + bias + log_prior
        log_p = (logits if sparse is None else logits + sparse @ on_words).log_softmax(1)
        error = log_p.exp() - answers
        by_words = on_words if sparse is None else sparse.T @ error
        gradient = torch.cat([rows.T @ error, by_words, error.sum(0, keepdim=True)])
        loss = penalty / 2 * weights.square().sum() - (answers * log_p).sum()
        return loss, gradient + penalty * weights

    found = minimised(objective, torch.zeros(sum(sizes), known.num_classes), steps=50)
    on_rows, on_words, bias = found.split(sizes)
    return on_rows, on_words, bias[0] + log_prior


@dataclass(frozen=True, eq=False)
class Propagation(Expert):
    """Label propagation (Zhou et al., NeurIPS 2003). Far from any label it gives the prior."""

    known: Known

    def logits(self, surroundings: Surroundings) -> Tensor:
        labels = self.known.one_hot(surroundings.num_nodes)
        mass = surroundings.spread(labels, hops=20, restart=0.1)
        doubt = 0.02 * len(self.known.nodes) / surroundings.reading.num_nodes
        return (mass + doubt * self.known.prior()).log()
