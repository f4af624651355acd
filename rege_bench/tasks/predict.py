"""`task=predict`: a saved model's answers for another graph."""

from pathlib import Path

from rege_bench.data.files import Files
from rege_bench.errors import require
from rege_bench.fingerprints import file_digest
from rege_bench.own_graph.embedding import load
from rege_bench.own_graph.folder import MODEL_FILE
from rege_bench.own_graph.predicting import predict_data
from rege_bench.tasks.base import Conditions, Outcome, Trial
from rege_bench.tasks.embed import WritesAnswers


class Predict(WritesAnswers):
    """`fitted` is the output folder of `task=embed`, or its model file."""

    fitted: Path
    same_nodes: bool | None = None

    def prepare(self, conditions: Conditions) -> Trial:
        path = self.fitted / MODEL_FILE if self.fitted.is_dir() else self.fitted
        require(
            path.resolve() != (self.output / MODEL_FILE).resolve(),
            f"The output would replace the fitted model in {self.output}. Choose another output.",
        )
        self.require_output()
        source, dataset = load(self.fitted), self.dataset
        origin = source.fitted().origin
        conditions.fingerprints["model"] = file_digest(path)[:16]
        if isinstance(dataset, Files):
            kept = {
                key: value
                for key, value in origin.settings.items()
                if getattr(dataset, key) is None
            }
            dataset = dataset.model_copy(update=kept)
        with conditions.timing("load"):
            data = dataset.load(split=False, encoding=origin.encoding)
        conditions.describe(data)

        def trial(seed: int) -> Outcome:
            return self.written(predict_data(source, data, self.same_nodes, seed), conditions, {})

        return trial
