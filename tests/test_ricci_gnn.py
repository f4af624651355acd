import networkx as nx
import numpy as np
import ot
import plain
from hypothesis import given
from scipy.sparse.csgraph import dijkstra

from rege_bench.data.embedded import Karate
from rege_bench.defenses.ricci_gnn import RicciGNN, distances_under, ricci_flow
from rege_bench.defenses.transport import Transport
from rege_bench.graph import Graph, symmetric


def curvatures(graph):
    return 1 - Transport(graph.adjacency, graph.edges).costs(
        distances_under(graph, np.ones(graph.num_edges))
    )


def test_ricci_curvature_by_hand():
    triangle = plain.graph_of([(0, 1), (1, 2), (0, 2)], 3)
    np.testing.assert_allclose(curvatures(triangle), 3 / 4)
    np.testing.assert_allclose(ricci_flow(triangle, 5), 1)
    np.testing.assert_allclose(curvatures(Graph(nx.to_scipy_sparse_array(nx.star_graph(5)))), 1 / 5)
    np.testing.assert_allclose(
        curvatures(Karate().load().graph)[[0, 1, -1]], [0.111111, -0.14375, 0.267157], atol=1e-6
    )


def test_the_flow_stretches_a_bridge_and_leaves_a_lone_edge():
    barbell = nx.barbell_graph(4, 0)
    graph = plain.graph_of([*barbell.edges, (8, 9)], 11)
    lengths = dict(zip(map(tuple, graph.edges), ricci_flow(graph, 10), strict=True))
    assert max(lengths, key=lengths.get) == (3, 4) and lengths[8, 9] == 1


@given(plain.graphs)
def test_warm_started_transport_equals_pot(graph):
    transport, rng = Transport(graph.adjacency, graph.edges), np.random.default_rng(0)
    measures = (
        np.eye(graph.num_nodes) + graph.adjacency.toarray() / graph.degree.clip(min=1)[:, None]
    ) / 2
    for lengths in (
        np.ones(graph.num_edges),
        rng.random(graph.num_edges),
        rng.random(graph.num_edges),
    ):
        distances = distances_under(graph, lengths)
        np.testing.assert_allclose(
            distances, dijkstra(symmetric(graph.edges, graph.num_nodes, lengths))
        )
        expected = [
            ot.emd2(measures[x], measures[y], distances.clip(max=100)) for x, y in graph.edges[::5]
        ]
        np.testing.assert_allclose(transport.costs(distances)[::5], expected, atol=1e-7)


def test_ricci_gnn_trains_on_graphs_that_lack_the_bridge():
    graph = plain.graph_of(list(nx.barbell_graph(6, 0).edges), 12)
    drawn = sum(RicciGNN(sigma=1.0).samples(graph, 0)).toarray()
    assert drawn[:6, 6:].sum() == 0 and drawn[0, 1] > 15


def test_ricci_gnn_learns_from_the_drawn_graphs(small):
    near, far = (
        RicciGNN(sigma=sigma, graphs=1, updates=2)(small.graph, small.labels()).curves["loss"]
        for sigma in (0.01, 5)
    )
    assert near != far
