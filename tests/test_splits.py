import numpy as np
import pytest
import torch
from torch_geometric.data import Data as PygData

from rege_bench.data.convert import PygDataset
from rege_bench.data.embedded import Synthetic
from rege_bench.data.published import Citation, Heterophilous
from rege_bench.errors import RegeError


def sizes(split):
    return len(split.train), len(split.validation), len(split.test)


@pytest.mark.parametrize(
    ("name", "shape", "edges", "second_split", "metric"),
    [
        ("chameleon_filtered", (890, 2325), 8854, (427, 302, 161), "accuracy"),
        ("squirrel_filtered", (2223, 2089), 46998, (1080, 700, 443), "accuracy"),
        ("actor", (7600, 932), 26659, (3648, 2432, 1520), "accuracy"),
        ("minesweeper", (10000, 7), 39402, (5000, 2500, 2500), "auc"),
        ("tolokers", (11758, 10), 519000, (5879, 2939, 2940), "auc"),
    ],
)
def test_the_heterophilous_graphs_are_as_published(
    name, shape, edges, second_split, metric, mirror
):
    first, second = (Heterophilous(graph=name, split_number=k).load() for k in (0, 1))
    assert (first.graph.x.shape, first.graph.num_edges, first.metric) == (shape, edges, metric)
    assert sizes(second.split) == second_split and second.split != first.split
    assert first.graph.directed is None and first.largest_component() is first


def test_a_split_that_does_not_exist_is_refused(mirror):
    with pytest.raises(RegeError, match="has 10 splits, counted from 0"):
        Heterophilous(graph="actor", split_number=10).load()
    with pytest.raises(RegeError, match="Leave one of them out"):
        Heterophilous(graph="actor", split_number=1, split_seed=0).load()


def test_shares_draw_a_split_in_place_of_the_published_one(mirror):
    data = Citation(graph="cora", lcc=True, train_share=0.6).load()
    assert data.benchmark is None
    np.testing.assert_allclose(np.array(sizes(data.split)) / 2485, [0.6, 0.1, 0.3], atol=0.002)


def test_the_shares_of_a_drawn_split():
    assert sizes(Synthetic(train_share=0.6, validation_share=0.2).load().split) == (360, 120, 120)
    with pytest.raises(RegeError, match="leave no test nodes"):
        Synthetic(train_share=0.9).load()


def two_splits():
    train = torch.tensor([[1, 0], [0, 1], [0, 0]]).bool()
    graph = PygData(x=torch.eye(3), edge_index=torch.tensor([[0, 1], [1, 2]]), y=torch.arange(3))
    graph.train_mask, graph.val_mask, graph.test_mask = train, train.flip(1), ~train.any(1)
    return [graph]


def test_a_pyg_dataset_with_several_splits_lets_one_pick():
    default, second = (
        PygDataset(dataset="test_splits.two_splits", split_number=k).load() for k in (None, 1)
    )
    assert default.split.train.tolist() == [0] and "first of the graph's 2" in default.notes[-1]
    assert [part.tolist() for part in vars(second.split).values()] == [[1], [0], [2]]
