import hashlib
import http.server
import socket
import threading
from functools import partial
from typing import ClassVar

import networkx as nx
import numpy as np
import plain
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from rege_bench.data import download
from rege_bench.data.base import stratified_split, undirected
from rege_bench.data.download import RemoteFile
from rege_bench.data.embedded import Karate, Synthetic
from rege_bench.errors import RegeError

CONTENT = b"a graph"
SHA = "sha256:" + hashlib.sha256(CONTENT).hexdigest()


class Flaky(http.server.SimpleHTTPRequestHandler):
    """Goes through its `faults`, one a request, before it serves files."""

    faults: ClassVar[list] = []

    def do_GET(self):
        fault = self.faults.pop() if self.faults else None
        if fault == "cut off":
            self.send_response(200)
            self.send_header("Content-Length", "100")
            self.end_headers()
            self.wfile.write(CONTENT[:3])
        elif fault:
            self.send_error(fault)
        else:
            super().do_GET()


@pytest.fixture
def server(tmp_path, cache, monkeypatch):
    monkeypatch.delenv("REGE_BENCH_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "g").write_bytes(CONTENT)
    handler = partial(Flaky, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize(("fault", "message"), [(429, "answers 429"), ("cut off", "is cut off")])
def test_a_download_is_tried_again_and_a_lasting_fault_is_named(fault, message, server):
    remote = RemoteFile("o/r/g", f"{server}/g", SHA)
    Flaky.faults[:] = [fault] * 7
    with pytest.raises(RegeError, match=message) as refusal:
        remote.fetch()
    assert "network" not in str(refusal.value)
    assert remote.fetch().read_bytes() == CONTENT and not Flaky.faults


def test_a_download_is_cached_and_mended(server, tmp_path, capsys):
    remote = RemoteFile("o/r/g", f"{server}/g", SHA)
    remote.fetch().write_bytes(b"damaged")
    assert remote.fetch().read_bytes() == CONTENT
    (tmp_path / "served" / "g").unlink()
    assert remote.fetch().read_bytes() == CONTENT


def test_a_corrupt_download_is_refused_and_not_kept(server, cache):
    with pytest.raises(RegeError, match="is corrupt"):
        RemoteFile("o/r/g", f"{server}/g", "sha256:00").fetch()
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_the_mirror_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    monkeypatch.setenv("REGE_BENCH_MIRROR", str(tmp_path))
    assert RemoteFile("served/g", f"{server}/missing", SHA).fetch() == tmp_path / "served" / "g"
    with pytest.raises(RegeError, match="is corrupt.*REGE_BENCH_MIRROR"):
        RemoteFile("served/g", f"{server}/g", "sha256:00").fetch()


def test_without_a_network_the_error_names_the_ways_out(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/g"
        with pytest.raises(RegeError, match=f"{url}.*REGE_BENCH_MIRROR.*synthetic.*karate"):
            RemoteFile("o/r/g", url, SHA).fetch()


def test_acm_keeps_its_own_anomalies(server, tmp_path, monkeypatch, small, cli):
    file, flags = tmp_path / "served" / "ACM.mat", (np.arange(60) < 7)[:, None] * 1
    scipy.io.savemat(
        file,
        {
            "Network": small.graph.adjacency + sp.eye_array(60),
            "Attributes": small.graph.x,
            "Label": flags,
        },
    )
    blob = hashlib.sha1(b"blob %d\0" % file.stat().st_size + file.read_bytes()).hexdigest()
    path = "kaize0409/GCN_AnomalyDetection_pytorch/data/ACM.mat"
    monkeypatch.setitem(
        download.catalogue(), path, RemoteFile(path, f"{server}/ACM.mat", f"git-blob:{blob}")
    )
    out = cli("task=anomaly_detection dataset=acm runs=1 training.epochs=3").out
    assert "Dropped 60 self-loops" in out and "Injected" not in out
    assert cli.records()[0]["graph"] == {"nodes": 60, "edges": small.graph.num_edges}


def test_cleaning_counts_what_it_drops():
    adjacency, notes = undirected(
        [(0, 0), (0, 1), (1, 0), (1, 2), (1, 2), (0, 2)], 3, [1, 2, 5, 1, 1, 0]
    )
    assert adjacency.toarray().tolist() == [[0, 5, 0], [5, 0, 1], [0, 1, 0]]
    assert [note.split(" 1 ")[0] for note in notes] == [
        "Dropped",
        "Dropped",
        "Merged",
        "Ignored direction:",
        "Kept the largest weight of",
    ]


@given(plain.graphs, st.integers(0, 99))
def test_flipping_twice_restores_the_graph(graph, seed):
    pairs = np.random.default_rng(seed).permutation(np.argwhere(np.tri(graph.num_nodes, k=-1)))[:15]
    assert graph.flip(pairs) != graph and graph.flip(pairs).flip(pairs) == graph


@given(st.lists(st.integers(-1, 4), min_size=1, max_size=80), st.integers(0, 99))
def test_a_split_covers_the_labelled_nodes_once_and_trains_on_every_class(classes, seed):
    classes = np.array([0, *classes])
    split = stratified_split(classes, seed)
    assert (
        sorted(np.r_[split.train, split.validation, split.test])
        == np.flatnonzero(classes >= 0).tolist()
    )
    assert set(classes[split.train]) == set(classes) - {-1}


def test_the_synthetic_graph_is_seeded_and_homophilous():
    data = Synthetic(nodes=2000).read()
    assert (
        data.graph
        == Synthetic(nodes=2000).read().graph
        != Synthetic(nodes=2000, seed=1).read().graph
    )
    assert 0.8 < np.equal(*data.classes[data.graph.edges].T).mean() < 0.95
    assert data.graph.degree.mean() == pytest.approx(5, abs=0.4)


def test_the_karate_club_is_that_of_networkx():
    data, club = Karate().read(), nx.karate_club_graph()
    assert (data.graph.adjacency != nx.to_scipy_sparse_array(club)).nnz == 0
    assert data.classes.tolist() == [int(name == "Officer") for _, name in club.nodes("club")]
