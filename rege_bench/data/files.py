"""`dataset=files`: a user's own graph."""

from pathlib import Path

from rege_bench.data.base import Data, Dataset
from rege_bench.data.reading.assemble import assemble
from rege_bench.data.reading.node_table import listed_ids
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.sources import read_network, read_node_files
from rege_bench.settings import Savable


class Files(Dataset, Reading):
    """One file may serve as the features, the labels and the split. docs/input.md has the rules."""

    edges: Path
    features: Path | None = None
    labels: Path | None = None
    split: Path | None = None

    def read(self) -> Data:
        return self.read_encoded(None)

    def read_encoded(self, encoding: Savable | None) -> Data:
        given = read_node_files([self.features, self.labels, self.split], self)
        network = read_network(self.edges, self, listed_ids(given))
        return assemble(network, given[0], given[1], given[2], self, encoding)
