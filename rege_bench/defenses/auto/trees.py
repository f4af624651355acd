"""The experts for thresholds and interactions: a forest, and boosted trees.

scikit-learn grows the trees. They are kept as plain arrays, so that a saved model needs no pickle.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import softmax
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.defenses.auto.inputs import sample_of
from rege_bench.defenses.auto.linear import Expert, block_of
from rege_bench.defenses.auto.surroundings import Known, Surroundings
from rege_bench.graph import canonical
from rege_bench.settings import Savable

TREES, ROWS_A_TREE = 64, 5000
ROUNDS, RATE, LEAVES = 40, 0.25, 16
CELLS = 25_000  # A boosted tree looks for each split in this many rows × columns.
MOST_ROWS = 20_000
LEADING = 24  # Of components and eigenvectors, the trees see this many.
MOST_MEASUREMENTS, MOST_WORDS = 64, 48
NODES_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Trees(Savable):
    """All the trees' branches in one numbering. A leaf is a branch that leads to itself."""

    roots: np.ndarray
    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    values: sp.csr_array

    @staticmethod
    def of(tree: Any, values: np.ndarray) -> "Trees":
        """One of scikit-learn's trees, with a row of `values` for each of its branches."""
        leaf = tree.children_left[:, None] < 0
        children = np.c_[tree.children_left, tree.children_right]
        return Trees(
            np.zeros(1, dtype=np.int32),
            np.where(leaf, np.arange(len(leaf))[:, None], children).astype(np.int32),
            tree.feature.clip(min=0).astype(np.int32),
            tree.threshold.copy(),
            sp.csr_array((values * leaf).astype(np.float32)),
        )

    @staticmethod
    def joined(trees: list["Trees"]) -> "Trees":
        roots = np.cumsum([0, *(len(tree.columns) for tree in trees[:-1])], dtype=np.int32)
        return Trees(
            roots,
            np.concatenate([tree.children + root for tree, root in zip(trees, roots, strict=True)]),
            np.concatenate([tree.columns for tree in trees]),
            np.concatenate([tree.thresholds for tree in trees]),
            canonical(sp.vstack([tree.values for tree in trees])),
        )

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """The summed values of each row's leaves. All rows walk all trees, a level at a time."""
        count, trees = len(rows), len(self.roots)
        reached = self.roots.repeat(count)
        walking, branches = np.arange(len(reached)), reached.copy()
        offsets = np.tile(np.arange(count) * rows.shape[1], trees)
        while len(walking):
            for _ in range(3):
                right = rows.take(offsets + self.columns[branches]) > self.thresholds[branches]
                branches = self.children.take(2 * branches + right)
            reached[walking] = branches
            going = self.children.take(2 * branches) != branches
            walking, branches, offsets = walking[going], branches[going], offsets[going]
        leaves = reached.reshape(trees, count).T.ravel()
        entries = np.ones(len(leaves), dtype=np.float32), leaves, np.arange(count + 1) * trees
        visits = sp.csr_array(entries, shape=(count, len(self.columns)))
        return np.asarray((visits @ self.values).toarray())


@dataclass(frozen=True, eq=False)
class Table(Savable):
    """What trees read: blocks side by side, and the `measurements` and `words` picked for them."""

    blocks: tuple[str, ...]
    measurements: np.ndarray
    words: np.ndarray
    known: Known | None

    @staticmethod
    def of(surroundings: Surroundings, known: Known, blocks: tuple[str, ...]) -> "Table":
        """Components blur the few columns of a wide table that may decide the class, so the block
        `columns` holds those that differ most between the classes, as they are."""
        measurements = words = np.arange(0)
        if "columns" in blocks:
            taught = known.only(sample_of(len(known.nodes), MOST_ROWS))
            words = _most_telling(surroundings.words[taught.nodes], taught, MOST_WORDS)
            if surroundings.reading.scaling.measurement_axes is not None:
                rows = array(surroundings.measurements[tensor(taught.nodes)])
                measurements = _most_telling(sp.csr_array(rows), taught, MOST_MEASUREMENTS)
        others = tuple(name for name in blocks if name != "columns")
        return Table(others, measurements, words, known.if_read_by(blocks))

    def rows(self, surroundings: Surroundings, nodes: Tensor) -> Iterator[np.ndarray]:
        """A few of the nodes at a time. Of components and eigenvectors, only the leading ones."""
        scaling, own_width = surroundings.reading.scaling, surroundings.own.shape[1]
        as_given = len(scaling.measurements.columns) if scaling.measurement_axes is None else 0
        whole = {name: block_of(name, surroundings, self.known) for name in self.blocks}
        measurements = surroundings.measurements[:, tensor(self.measurements)]
        words = surroundings.words[:, self.words]

        def leading(name: str, rows: Tensor) -> Tensor:
            if name in ("own", "one_hop", "two_hops") and own_width:
                return rows.unflatten(1, (-1, own_width))[:, :, : as_given + LEADING].flatten(1)
            return rows[:, :LEADING] if name == "place" else rows

        for some in nodes.split(NODES_AT_ONCE):
            parts = [array(leading(name, block[some])) for name, block in whole.items()]
            parts += [array(measurements[some]), words[array(some)].toarray()]
            yield np.concatenate(parts, axis=1, dtype=np.float32)


def _most_telling(rows: sp.csr_array, known: Known, count: int) -> np.ndarray:
    """The columns with the largest share of their variance between the classes."""
    n, rows = len(known.nodes), rows.astype(float)
    members = sp.csr_array((np.ones(n), (known.classes, np.arange(n))), (known.num_classes, n))
    of_the_mean = rows.sum(axis=0) ** 2 / n
    between = (1 / members.sum(axis=1).clip(min=1)) @ (members @ rows).power(2) - of_the_mean
    share = between / (rows.power(2).sum(axis=0) - of_the_mean + 1e-9)
    return np.sort(np.argsort(-share, kind="stable")[:count])


def _random_state() -> np.random.RandomState:
    return np.random.RandomState(int(torch.randint(2**31, ())))


@dataclass(frozen=True, eq=False)
class Ensemble(Expert):
    table: Table
    trees: Trees
    prior: Tensor

    def logits(self, surroundings: Surroundings) -> Tensor:
        return self.logits_at(surroundings, torch.arange(surroundings.num_nodes))

    def logits_at(self, surroundings: Surroundings, nodes: Tensor) -> Tensor:
        tables = self.table.rows(surroundings, nodes)
        return self._from_sums(tensor(np.concatenate([self.trees.sums(rows) for rows in tables])))

    def _from_sums(self, sums: Tensor) -> Tensor:
        raise NotImplementedError


class Forest(Ensemble):
    """Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

    @staticmethod
    def fit(surroundings: Surroundings, known: Known, blocks: tuple[str, ...]) -> "Forest":
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier

        taught = known.only(sample_of(len(known.nodes), MOST_ROWS))
        table = Table.of(surroundings, known, blocks)
        rows = np.concatenate([*table.rows(surroundings, tensor(taught.nodes))])
        rows, random = np.asfortranarray(rows), _random_state()
        count = min(len(rows), ROWS_A_TREE)
        grower = ExtraTreeClassifier(
            max_features=min(1.0, 2 / rows.shape[1] ** 0.5),
            min_samples_leaf=1 + (count > 300) + count // 1500,
            random_state=random,
        )
        trees = []
        quiet = warnings.catch_warnings(action="ignore", category=UserWarning)  # Of many classes.
        with quiet, config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(TREES):
                drawn = (random.permutation(len(rows)) < count).astype(float)
                tree = grower.fit(rows, taught.classes, drawn, check_input=False).tree_
                shares = np.zeros((tree.node_count, known.num_classes), dtype=np.float32)
                shares[:, grower.classes_] = tree.value[:, 0] / TREES
                trees.append(Trees.of(tree, shares))
        return Forest(table, Trees.joined(trees), known.prior())

    def _from_sums(self, sums: Tensor) -> Tensor:
        return (sums + 0.02 * self.prior + 0.01 / len(self.prior)).log()


class Boosted(Ensemble):
    """Gradient boosting (Friedman, 2001). One tree a round serves all the classes, and each of
    its leaves takes a damped Newton step."""

    @staticmethod
    def fit(surroundings: Surroundings, known: Known, blocks: tuple[str, ...]) -> "Boosted":
        from sklearn.tree import DecisionTreeRegressor

        taught = known.only(sample_of(len(known.nodes), MOST_ROWS))
        table = Table.of(surroundings, known, blocks)
        rows = np.concatenate([*table.rows(surroundings, tensor(taught.nodes))])
        answers, random = np.eye(known.num_classes)[taught.classes], _random_state()
        width = min(rows.shape[1], max(10, rows.shape[1] // 4))
        grower = DecisionTreeRegressor(
            max_leaf_nodes=LEAVES * (1 + len(rows) // 5000),
            min_samples_leaf=int(np.clip(len(rows) // 40, 1, 10)),
            max_features=width,
            random_state=random,
        )
        logits, trees = np.log(array(known.prior())) + np.zeros_like(answers), []
        for _ in range(ROUNDS):
            p = softmax(logits, axis=1)
            drawn = random.permutation(len(rows))[: min(1 + len(rows) * 3 // 4, CELLS // width)]
            tree = grower.fit(rows[drawn], (answers - p)[drawn], check_input=False).tree_
            leaves = tree.apply(rows)
            entries = np.ones(len(rows)), leaves, np.arange(len(rows) + 1)
            members = sp.csc_array(entries, shape=(tree.node_count, len(rows)))
            steps = RATE * (members @ (answers - p)) / (members @ (p * (1 - p)) + 2)
            logits += steps[leaves]
            trees.append(Trees.of(tree, steps))
        return Boosted(table, Trees.joined(trees), known.prior())

    def _from_sums(self, sums: Tensor) -> Tensor:
        return self.prior.log() + sums
