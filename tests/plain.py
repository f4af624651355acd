"""Plain dense versions of what the package computes by shortcuts, and small graphs."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy

from rege_bench.graph import Graph, symmetric

ROOT = Path(__file__).resolve().parents[1]
TINY = "dataset.nodes=60 dataset.classes=3 dataset.features=30 dataset.words=6"
QUICK = f"{TINY} attack=none defense=gcn training.epochs=5"


def graph_of(edges, n, features=None):
    return Graph(symmetric(np.array(edges, dtype=int).reshape(-1, 2), n), features)


def random_graph(n, density, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)) < density, k=1)
    return Graph(sp.csr_array(upper + upper.T), rng.random((n, 5)) * (rng.random((n, 5)) < 0.6))


graphs = st.builds(random_graph, st.integers(20, 40), st.floats(0.2, 0.5), st.integers(0, 1000))


def dense(matrix):
    return torch.tensor(matrix.toarray(), dtype=torch.get_default_dtype())


def normalized(a):
    a = a + torch.eye(len(a))
    scale = a.sum(1) ** -0.5
    return scale[:, None] * a * scale


def gcn(network, a_hat, x):
    first, second = network.first, network.second
    hidden = a_hat @ x @ first.weight + (0 if first.bias is None else first.bias)
    hidden = hidden.relu() if network.shape.relu else hidden
    return a_hat @ hidden @ second.weight + (0 if second.bias is None else second.bias)


def pair_gradient(loss, a):
    """dℓ/dA_ij with both entries of a pair moving together, above the diagonal."""
    a = a.clone().requires_grad_()
    (g,) = torch.autograd.grad(loss(a), a)
    return (g + g.T).triu(1)


def assembled(gradient, n):
    result = torch.zeros(n, n)
    for top, band in gradient.bands():
        result[top : top + len(band), top:] = band
    return result.triu(1)


def trained_logits(a, x, labels, weights, attack):
    """The surrogate of Meta-Self, unrolled."""
    a_hat = normalized(a)
    f, answers = a_hat @ a_hat @ x, torch.tensor(labels.train_labels)
    weights = [w.clone().requires_grad_() for w in weights]
    velocities = [0, 0]
    for _ in range(attack.steps):
        loss = cross_entropy((f @ weights[0] @ weights[1])[labels.train], answers)
        gradients = torch.autograd.grad(loss, weights, create_graph=True)
        velocities = [attack.momentum * v + g for v, g in zip(velocities, gradients, strict=True)]
        weights = [w - attack.lr * v for w, v in zip(weights, velocities, strict=True)]
    return f @ weights[0] @ weights[1]


def reconstruction(a, rank):
    values, vectors = np.linalg.eigh(a.astype(float))
    top = np.argsort(-abs(values))[:rank]
    return vectors[:, top] * values[top] @ vectors[:, top].T


def consensus(a, ranks, cut):
    views = [reconstruction(a, rank) for rank in ranks]
    views = [(view - view.min()) / np.ptp(view) for view in views]
    return np.mean([view > 0.5 for view in views] if cut else views, axis=0)


def projection(values, budget):
    low, high = 0.0, max(values.max(), 0)
    if values.clip(0, 1).sum() <= budget:
        return values.clip(0, 1)
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if (values - middle).clip(0, 1).sum() > budget else (low, middle)
    return (values - high).clip(0, 1)
