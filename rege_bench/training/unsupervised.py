"""Fitting an autoencoder, plainly or adversarially."""

from collections.abc import Callable

import torch
from torch import Tensor

from rege_bench.compute import progress
from rege_bench.errors import require
from rege_bench.models.autoencoder import AutoencoderNetwork
from rege_bench.training.adversarial import AdversarialTraining, Features
from rege_bench.training.loop import Training
from rege_bench.training.selection import BestWeights, Curves

EPOCHS_A_CHECK = 10


def plain_loss(network: AutoencoderNetwork, features: Features) -> Tensor:
    posterior = network.encode(network.a, features @ network.first.weight)
    return network.reconstruction_loss(posterior.sample()) + posterior.prior_divergence()


def fit_autoencoder(
    network: AutoencoderNetwork,
    training: Training,
    validation_auc: Callable[[Tensor], float] | None = None,
) -> tuple[Tensor, Curves]:
    """Train, and return Z at the last epoch or, with `select=auc`, at the best on validation."""
    require(training.select in ("last", "auc"), "An autoencoder takes training.select=last or auc.")
    features = Features(network)
    optimizer = training.optimizer(network)
    best = BestWeights(network)
    updates: list[Callable[[AutoencoderNetwork, Features], Tensor]] = [plain_loss]
    if isinstance(training, AdversarialTraining):
        updates = [training.edge_loss, training.feature_loss]

    @torch.no_grad()
    def embed() -> Tensor:
        return network.eval().encode(network.graph.clean, features @ network.first.weight).mu

    curves: Curves = {"loss": [], "validation_auc": []}
    for epoch in progress(range(1, training.epochs + 1), "epochs"):
        network.train()
        for update in updates:
            network.start_update()
            loss = optimizer.step(update(network, features))
        curves["loss"].append(loss)
        if (
            validation_auc
            and training.select == "auc"
            and (epoch % EPOCHS_A_CHECK == 0 or epoch == training.epochs)
        ):
            curves["validation_auc"].append(validation_auc(embed()))
            best.offer((curves["validation_auc"][-1], epoch))
    best.restore()
    z = embed()
    if not z.isfinite().all():
        raise FloatingPointError("Training diverged: the embeddings are NaN or infinite.")
    return z, curves
