"""`task=embed`: all the answers for a practitioner's graph, written to a folder."""

from pathlib import Path

from rege_bench.data.reading.options import Reading
from rege_bench.defenses.base import Defense
from rege_bench.errors import require
from rege_bench.own_graph.answering import embed_data
from rege_bench.own_graph.embedding import Embedding
from rege_bench.own_graph.folder import FILES, require_free
from rege_bench.tasks.base import Conditions, Outcome, Task, Trial
from rege_bench.training.selection import Curves


class WritesAnswers(Task):
    output: Path
    overwrite: bool = False

    def require_output(self) -> None:
        """Not even `overwrite` may replace an input, such as an earlier run's embeddings."""
        written = {(self.output / name).resolve() for name in FILES}
        for key, value in self.dataset:
            require(
                not (isinstance(value, Path) and value.resolve() in written),
                f"dataset.{key} is {value}, which the output would replace. Choose another output.",
            )
        require_free(self.output, self.overwrite)

    def written(self, result: Embedding, conditions: Conditions, curves: Curves) -> Outcome:
        result.save(self.output, overwrite=self.overwrite)
        conditions.notes[:] = result.notes
        return Outcome(result.metrics, {"verdict": result.verdict}, curves, result.radius)


class Embed(WritesAnswers):
    defense: Defense

    def prepare(self, conditions: Conditions) -> Trial:
        self.require_output()
        data = self.load(conditions, split=self.dataset.draws_split)
        reading = self.dataset if isinstance(self.dataset, Reading) else Reading()

        def trial(seed: int) -> Outcome:
            result, curves = embed_data(data, self.defense, seed, reading)
            return self.written(result, conditions, curves)

        return trial
