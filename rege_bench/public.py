"""The names that `import rege_bench` offers."""

from rege_bench.api import attack, data_radii, embed, model_radii
from rege_bench.attacks.base import Attack
from rege_bench.attacks.grad import GraD
from rege_bench.attacks.meta import Meta
from rege_bench.attacks.minmax import MinMax
from rege_bench.attacks.prbcd import PRBCD
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.rege import REGE
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.defenses.tuned import Tuned
from rege_bench.embedding import Embedding, load
from rege_bench.errors import RegeError
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.gcn import GCN
from rege_bench.training.loop import Training
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii
from rege_bench.uncertainty.spectrum import Scale
from rege_bench.uncertainty.views import Views

__all__ = [
    "GCN",
    "PRBCD",
    "REGE",
    "Attack",
    "DataRadii",
    "Defense",
    "Embedding",
    "Fit",
    "GraD",
    "Graph",
    "Labels",
    "Meta",
    "MinMax",
    "ModelRadii",
    "REGEPlus",
    "RegeError",
    "Scale",
    "Training",
    "TrainingLabels",
    "Tuned",
    "Undefended",
    "Views",
    "attack",
    "data_radii",
    "embed",
    "load",
    "model_radii",
]
