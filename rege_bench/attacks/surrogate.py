"""The linear surrogate Z = Â² X W1 W2 of Zügner and Günnemann (ICLR 2019), and its meta-gradient.

The gradient is exact, and no dense Â is unrolled. Training sees the graph only through
F_L = (Â² X)_L, and W1 always equals W1⁰ + F_Lᵀ Θ. So the inner loop runs on Θ (|L| × h), with
the kernel K = F_L F_Lᵀ.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import one_hot

from rege_bench.compute import tensor
from rege_bench.graph import TrainingLabels
from rege_bench.models.dense import matmul
from rege_bench.models.gcn import Init, initial_weight
from rege_bench.models.pair_gradient import PairGradient, Propagation
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Settings, Share


class InnerTraining(Settings):
    """The surrogate's width, and the momentum steps that train it."""

    hidden: PositiveInt = 16
    steps: PositiveInt = 100
    lr: PositiveFloat = 0.1
    momentum: Share = 0.9

    def first_weights(
        self, num_features: int, num_classes: int, init: Init
    ) -> tuple[Tensor, Tensor]:
        w1 = initial_weight(num_features, self.hidden, init)
        return w1, initial_weight(self.hidden, num_classes, init)


class Surrogate:
    """The surrogate, trained by momentum steps on one graph, with what reversing them needs.

    Node-wise arrays of the loop are stored transposed (h × |L|), which vectorises better.
    """

    def __init__(
        self,
        attack: InnerTraining,
        adjacency: sp.csr_array,
        x: Sparse,
        labels: TrainingLabels,
        weights: tuple[Tensor, Tensor],
    ) -> None:
        self.attack, self.x, self.train = attack, x, labels.train
        self.propagation = Propagation(adjacency)
        a, size = self.propagation.operator, len(labels.train)
        self.w1_start, w2 = weights
        self.rows_l = self.propagation.matrix[labels.train]
        two_hops = tensor((self.rows_l @ self.propagation.matrix).T.toarray(order="C"))
        self.f_l = x.T @ two_hops  # F_Lᵀ
        self.kernel = matmul(self.f_l.T, self.f_l)
        h = self.w1_start.T @ self.f_l
        y = one_hot(tensor(labels.train_labels), labels.num_classes).T.to(w2.dtype).contiguous()

        # A step moves Θ along W2 R, and so H along W2 (R K), where R has only a row a class.
        v_h, v_w2 = torch.zeros_like(h), torch.zeros_like(w2)
        self.tape = []
        for _ in range(attack.steps):
            p = (w2.T @ h).softmax(0)
            r = p - y
            r_kernel = r @ self.kernel
            self.tape.append((w2, h, p, r, r_kernel))
            v_h.addmm_(w2, r_kernel, beta=attack.momentum, alpha=1 / size)
            v_w2.addmm_(h, r.T, beta=attack.momentum, alpha=1 / size)
            h, w2 = h.add(v_h, alpha=-attack.lr), w2.add(v_w2, alpha=-attack.lr)
        self.w2 = w2
        # How far each step's gradient has moved Θ by the end, through the momentum.
        reach = (attack.momentum ** torch.arange(attack.steps)).cumsum(0).flip(0)
        self.reach = -attack.lr / size * reach[:, None, None]
        self.w2s, self.rs = (torch.stack([step[k] for step in self.tape]) for k in (0, 3))
        self.theta = torch.einsum("thc,tcl->hl", self.reach * self.w2s, self.rs)
        self.w1 = self.w1_start + self.f_l @ self.theta.T
        self.xw = x @ (self.w1 @ w2)
        self.logits = a @ (a @ self.xw)

    def meta_gradient(self, loss: Callable[[Tensor], Tensor]) -> PairGradient:
        a, size, attack = self.propagation.operator, len(self.train), self.attack
        logits = self.logits.clone().requires_grad_()
        (delta,) = torch.autograd.grad(loss(logits), logits)
        a_delta = a @ delta
        w_bar = self.x.T @ (a @ a_delta)  # ∂ℓ/∂(W1 W2) = Fᵀ Δ
        w1_bar = w_bar @ self.w2.T

        # Reverse mode through the steps. A name that ends in _bar is ∂ℓ/∂ of that quantity.
        theta_bar, w2_bar = w1_bar.T @ self.f_l, self.w1.T @ w_bar
        r_bars = (self.reach * self.w2s.mT @ theta_bar).unbind()
        w2_bars = (self.reach * (self.rs @ theta_bar.T).mT).unbind()
        h_bar = torch.zeros_like(theta_bar)
        v_h_bar, v_w2_bar = torch.zeros_like(h_bar), torch.zeros_like(w2_bar)
        r_kernel_bars = []
        for t in reversed(range(attack.steps)):
            w2, h, p, r, r_kernel = self.tape[t]
            v_h_bar.mul_(attack.momentum).add_(h_bar, alpha=-attack.lr / size)
            v_w2_bar.mul_(attack.momentum).add_(w2_bar, alpha=-attack.lr / size)
            r_kernel_bars.append(w2.T @ v_h_bar)
            r_bar = r_bars[t].addmm_(r_kernel_bars[-1], self.kernel).addmm_(v_w2_bar.T, h)
            weighted = r_bar.mul_(p)
            z_bar = weighted.addcmul_(p, weighted.sum(0), value=-1)
            h_bar.addmm_(v_w2_bar, r).addmm_(w2, z_bar)
            w2_bar.add_(w2_bars[t]).addmm_(v_h_bar, r_kernel.T).addmm_(h, z_bar.T)
        kernel_bar = matmul(self.rs.flatten(0, 1).T, torch.cat(r_kernel_bars[::-1]))
        f_bar = matmul(self.f_l, kernel_bar + kernel_bar.T)
        f_bar.addmm_(self.w1_start, h_bar).addmm_(w1_bar, self.theta)

        # G = M Â + Â M, where M = Δ (X W)ᵀ, with F̄ Xᵀ added to its rows L.
        b = self.x @ f_bar
        picking = np.ones(size), self.train, np.arange(size + 1)
        sparse = sp.vstack([sp.csr_array(picking, shape=self.rows_l.shape), self.rows_l]).T.tocsr()
        return PairGradient(
            a,
            self.propagation.degree,
            torch.cat([delta, a_delta], dim=1),
            torch.cat([a @ self.xw, self.xw], dim=1),
            (sparse, torch.cat([a @ b, b], dim=1)),
        )


def tanh_margin(logits: Tensor, classes: Tensor) -> Tensor:
    """Minus the mean of tanh(the class's logit − the best other). Geisler et al., NeurIPS 2021.

    It spends nothing on nodes that are already wrong, or far from it.
    """
    own = logits.gather(1, classes[:, None])[:, 0]
    return (logits.scatter(1, classes[:, None], -torch.inf).amax(1) - own).tanh().mean()
