"""Every node's radii, put in a record, for REGE's Figures 2 to 4."""

from typing import get_args

import numpy as np

from rege_bench.defenses.gcn import Undefended
from rege_bench.errors import require
from rege_bench.own_graph.pictures import plane
from rege_bench.tasks.base import Conditions, Outcome, Task, Trial
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii

MAX_NODES = 5000


class Radii(Task):
    def prepare(self, conditions: Conditions) -> Trial:
        data = self.load(conditions, split=True)
        graph, labels = data.graph, data.labels()
        require(
            graph.num_nodes <= MAX_NODES,
            f"task=radii takes at most {MAX_NODES:,} nodes. Use task=embed.",
        )

        def trial(seed: int) -> Outcome:
            measures = get_args(DataRadii.model_fields["measure"].annotation)
            fit = Undefended()(graph, labels, seed)
            assert fit.predictor is not None
            columns = {
                "degree": graph.degree,
                **{measure: DataRadii(measure=measure).of(graph).radii for measure in measures},
                "mdr": ModelRadii(seed=seed).of(graph, labels).radii,
                "plane": plane(fit.predictor.embeddings(graph)).astype(float),
                "predicted": fit.logits.argmax(axis=1),
            }
            details = {
                name: np.round(values.astype(type(values.flat[0].item())), 3).tolist()
                for name, values in columns.items()
            }
            return Outcome({}, details, radii=columns["binary_deviation"])

        return trial
