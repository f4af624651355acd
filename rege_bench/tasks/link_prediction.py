"""Link prediction (Huang et al., section 5.1)."""

from rege_bench.tasks.autoencoding import AutoencoderTask, link_scores
from rege_bench.tasks.base import Conditions, Outcome, Trial


class LinkPrediction(AutoencoderTask):
    def prepare(self, conditions: Conditions) -> Trial:
        graph = self.prepared(self.load(conditions, split=False).graph, conditions)

        def trial(seed: int) -> Outcome:
            fit = self.encode(graph, seed)
            test, validation = (
                link_scores(fit.network, fit.z, part)
                for part in (fit.split.test, fit.split.validation)
            )
            return Outcome({**test, "validation_auc": validation["auc"]}, curves=fit.curves)

        return trial
