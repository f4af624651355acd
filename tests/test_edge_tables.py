"""Edge tables as the field's tools write them. A refusal's advice must give the right graph."""

import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from rege_bench.data.files import Files
from rege_bench.errors import RegeError


def edges_of(data):
    ids, adjacency = data.node_ids, data.graph.adjacency
    return {
        (*sorted([str(ids[i]), str(ids[j])]), round(float(adjacency[i, j]), 4))
        for i, j in data.graph.edges
    }


def spelled(edges):
    """From "a-b=2 b-c"."""
    parts = (re.split("[-=]", edge) for edge in edges.split())
    return {(*sorted([a, b]), float(weight[0]) if weight else 1.0) for a, b, *weight in parts}


def write(folder, text, name="edges.txt"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def advised(refusal):
    """The first settings that a message gives, as the command would read them."""
    first = re.search(r"(dataset\.\w+=[-\w]+ ?)+", str(refusal.value))[0]
    settings = dict(re.findall(r"dataset\.(\w+)=([-\w]+)", first))
    return {key: int(value) if value.isdigit() else value for key, value in settings.items()}


PLAIN = {
    "from and to as nodes": ("a,b\nb,c\nc,a\nfrom,to\nto,a\na,d\n", "a-b b-c c-a from-to to-a a-d"),
    "an edge's id first": ("id,sender,receiver\n1,x,y\n2,y,z\n", "x-y y-z"),
    "an id first, odd names": ("no,lender,debtor\n1,x,y\n2,y,z\n3,z,x\n", "x-y y-z z-x"),
    "a tree with levels": ("id,parent,depth\n2,1,7\n3,1,7\n4,2,8\n5,3,8\n", "2-1 3-1 4-2 5-3"),
    "triples": ("x\tknows\ty\ny\tlikes\tz\nz\tknows\tx\n", "x-y y-z z-x"),
    "a kind of edge last": ("x y cites\ny z cites\nz x reads\n", "x-y y-z z-x"),
    "pandas' row numbers": ("0,21,22\n1,22,23\n2,23,21\n", "21-22 22-23 23-21"),
    "pandas' index and names": (",0,1,2\n0,x,y,0.5\n1,y,z,2.0\n", "x-y=0.5 y-z=2"),
    "pandas' index read back": ("Unnamed: 0,p,q\n0,5,6\n1,6,7\n", "5-6 6-7"),
    "pandas' names alone": ("0,1\nx,y\ny,z\n", "x-y y-z"),
    "pandas' floats": ("source,target\n1,2.0\n2,3.0\n", "1-2 2-3"),
    "numpy.savetxt": (
        "1.000000000000000000e+00 2.000000000000000000e+00\n"
        "2.000000000000000000e+00 3.000000000000000000e+01\n",
        "1-2 2-30",
    ),
    "an edge_index": ("0 1 2 3 4\n1 2 3 4 0\n", "0-1 1-2 2-3 3-4 4-0"),
    "R's 1e+05": ('"from","to"\n99999,1e+05\n1e+05,100001\n', "99999-100000 100000-100001"),
    "R's V1 to V3": ('"V1","V2","V3"\n1,2,4\n2,3,5\n3,1,6\n', "1-2=4 2-3=5 3-1=6"),
    "versions as ids": ("1.0 1.1\n1.1 1.10\n", "1.0-1.1 1.1-1.10"),
    "Unix times": ("5 6 1650000000\n6 7 1650000900\n7 5 1640000000\n", "5-6 6-7 7-5"),
    "milliseconds": ("x,y,1650000000123\ny,z,1650000900456\n", "x-y y-z"),
    "compact dates": ("x,y,20240131\ny,z,20231201\n", "x-y y-z"),
    "dates": ("x,y,2024-01-31 10:00\ny,z,2023-12-01 11:30\n", "x-y y-z"),
    "a time first": ("1650000000 7 8\n1650000020 8 9\n1650000020 9 7\n", "7-8 8-9 9-7"),
    "from and to as dates": ("who,firm,from,to\nx,f,2019,2020\ny,f,2020,2023\n", "x-f y-f"),
    "KONECT": ("% sym positive\n% 2 3 3\n1\t2 3  1650000000 \n2 3\t4 1650000009 \n", "1-2=3 2-3=4"),
    "STRING": ("protein1 protein2 combined_score\n9.P1 9.P2 490\n", "9.P1-9.P2=490"),
    "STRING's export": (
        "#node1\tnode2\tnode1_id\tfusion\tcombined_score\nA\tB\ts\t0\t0.7\n",
        "A-B=0.7",
    ),
    "Cytoscape": ("SUID,interaction,name\n61,pp,x (pp) y\n62,pd,y (pd) z\n", "x-y y-z"),
    "addresses": ("hash,from_address,to_address,gas\nh1,p,q,21\nh2,r,s,21\n", "p-q r-s"),
    "a named column is no weight": ("source,target,year\nx,y,2001\n", "x-y"),
    "signed scores are no weights": ("source,target,score\nx,y,-2\ny,z,1\n", "x-y y-z"),
    "thousands": ('from,to,weight\nx,y,"1,234.5"\ny,z,2\n', "x-y=1234.5 y-z=2"),
    "German thousands": ("from;to;weight\nx;y;1.234\ny;z;0,5\n", "x-y=1234 y-z=0.5"),
    "semicolons in cells": ("from,to,tags\nx,y,p;q\ny,z,q;r\n", "x-y y-z"),
    "networkx's dicts": ("x y {'weight': np.float64(0.5), 'c': 1}\ny z {}\n", "x-y=0.5 y-z"),
    "a matrix": (",x,y,z\nx,0,2,0\ny,2,0,1\nz,0,1,0\n", "x-y=2 y-z"),
    "a matrix in another order": ("who,z,x,y\nx,,,2\ny,1,2,\nz,,,1\n", "x-y=2 y-z"),
    "a matrix of numbered nodes": ("id,7,8,9\n7,0,1,0\n8,1,0,1\n9,0,1,0\n", "7-8 8-9"),
    "a matrix with names on top": ("x,y,z\n0,1,0\n1,0,1\n0,1,0\n", "x-y y-z"),
    "a matrix with names at the left": ("x,0,1,0\ny,1,0,1\nz,0,1,0\n", "x-y y-z"),
    "a matrix with pandas' names": ("0,1,2\n0,1,0\n1,0,1\n0,1,0\n", "0-1 1-2"),
    "a bare matrix": ("0 1 0 0\n1 0 3 0\n0 3 0 1\n0 0 1 0\n", "0-1 1-2=3 2-3"),
    "R's matrix": ('"","V1","V2","V3"\n"1",0,1,0\n"2",1,0,1\n"3",0,1,0\n', "1-2 2-3"),
    "three edges are no matrix": ("0,1,2\n1,2,5\n2,0,7\n", "0-1=2 1-2=5 2-0=7"),
}


@pytest.mark.parametrize("form", PLAIN)
def test_a_table_that_can_be_read_one_way_is_read(form, tmp_path):
    text, edges = PLAIN[form]
    data = Files(edges=write(tmp_path, text)).read()
    assert edges_of(data) == spelled(edges)
    assert data.notes[0].startswith("edges.txt: ")


RING = [(k, (k + 1) % 30) for k in np.random.default_rng(0).permutation(30)]
RING_EDGES = " ".join(f"{a}-{b}" for a, b in RING)
AMBIGUOUS = {
    "two kinds of node": (
        "customer_id,product_id,rating\n1,1,4\n2,1,5\n",
        "customer_id:1-product_id:1=4 customer_id:2-product_id:1=5",
    ),
    "signs and times": ("1,2,4,1650000000\n2,3,-2,1650000500\n", "1-2 2-3"),
    "weights and times": ("1,2,4,1650000000\n2,3,2,1650000500\n", "1-2=4 2-3=2"),
    "years": ("x y 1999\ny z 2004\n", "x-y y-z"),
    "ticks": ("".join(f"{a} {b} {90 * t}\n" for t, (a, b) in enumerate(RING)), RING_EDGES),
    "row numbers among the ids": (
        "".join(f"{k},{a},{b}\n" for k, (a, b) in enumerate(RING)),
        RING_EDGES,
    ),
    "a line of sizes": ("31 30\n" + "".join(f"{a} {b}\n" for a, b in RING), RING_EDGES),
    "ragged neighbours": ("1 2 3 4\n2 1 3\n3 1 2\n4 1\n", "1-2 1-3 1-4 2-3"),
    "ragged names": ("hub x y z\nx hub\ny hub\nz hub\n", "hub-x hub-y hub-z"),
    "two neighbours each": ("x y z\ny z x\nz x y\n", "x-y y-z z-x"),
    "an unusual header": ("mentor,pupil\nann,bob\nbob,cy\n", "ann-bob bob-cy"),
    "a two-sided matrix": (
        ",f,g,h\nu,1,0,0\nv,0,1,1\n",
        "row:u-column:f row:v-column:g row:v-column:h",
    ),
    "a comma of either kind": ("from;to;weight\nx;y;1,234\n", "x-y=1234"),
}


@pytest.mark.parametrize("form", AMBIGUOUS)
def test_following_the_advice_of_a_refusal_gives_the_right_graph(form, tmp_path):
    text, edges = AMBIGUOUS[form]
    with pytest.raises(RegeError) as refusal:
        Files(edges=write(tmp_path, text)).read()
    assert len(str(refusal.value)) < 400
    data = Files(edges=tmp_path / "edges.txt", **advised(refusal)).read()
    assert edges_of(data) == spelled(edges)


def test_columns_go_by_name_or_position(tmp_path):
    path = write(tmp_path, "When,Paid To,Amount,Paid By\nMay,y,5,x\nMay,z,7,y\n")
    by_name = {"source_column": "paid by", "target_column": "Paid To", "weight_column": "amount"}
    by_position = {"source_column": 4, "target_column": 2, "weight_column": 3}
    for settings in (by_name, by_position):
        data = Files(edges=path, directed=True, **settings).read()
        assert data.graph.directed.toarray().tolist() == [[0, 5, 0], [0, 0, 7], [0, 0, 0]]
        assert "from Paid By to Paid To" in data.notes[0] and "weights from Amount" in data.notes[0]
    with pytest.raises(RegeError, match="names none of its columns.*When, Paid To, Amount"):
        Files(edges=path, **{**by_name, "weight_column": "sum"}).read()


@pytest.mark.parametrize(
    ("text", "settings", "arcs"),
    [
        ("x y\ny z\n", {}, None),
        ("x y\ny x\ny z\nz y\n", {}, None),
        ("x y\ny z\n", {"directed": True}, [[0, 1, 0], [0, 0, 1], [0, 0, 0]]),
        ("x y 2\ny x 3\ny z 1\n", {}, [[0, 2, 0], [3, 0, 1], [0, 0, 0]]),
        ("x y\ny x\ny z\n", {"directed": False}, None),
        ("# Directed graph: g.txt\ny x\ny z\n", {}, [[0, 0, 0], [1, 0, 1], [0, 0, 0]]),
        ("% asym unweighted\ny x\ny z\n", {}, [[0, 0, 0], [1, 0, 1], [0, 0, 0]]),
        ("Source,Target,Type\nx,y,Directed\nz,y,Directed\n", {}, [[0, 1, 0], [0, 0, 0], [0, 1, 0]]),
    ],
)
def test_direction_is_kept_where_the_edges_have_one(text, settings, arcs, tmp_path):
    path = write(tmp_path, text)
    graph = Files(edges=path, **settings).read().graph
    assert (None if graph.directed is None else graph.directed.toarray().tolist()) == arcs
    assert graph.structure() == Files(edges=path, directed=False).read().graph


def test_direction_and_sides_survive_the_largest_component(tmp_path):
    path = write(tmp_path, "% bip unweighted\n1 1\n2 1\n3 9\n")
    data = Files(edges=path, lcc=True, directed=True).load()
    assert data.node_ids.tolist() == ["source:1", "source:2", "target:1"]
    assert data.side.tolist() == [0, 0, 1]
    assert data.graph.directed.toarray().tolist() == [[0, 0, 1], [0, 0, 1], [0, 0, 0]]


def test_a_two_sided_graph_takes_a_table_for_one_side(tmp_path):
    edges = write(tmp_path, "user,film\n1,1\n2,1\n2,2\n")
    labels = write(tmp_path, "film,label\n1,drama\n2,comedy\n", "y.csv")
    data = Files(edges=edges, labels=labels, bipartite=True).read()
    assert data.node_ids[data.classes >= 0].tolist() == ["film:1", "film:2"]
    with pytest.raises(RegeError, match="1 is a node of both sides.*user or film"):
        Files(edges=edges, labels=write(tmp_path, "id,y\n1,a\n", "y.csv"), bipartite=True).read()


def test_a_zip_is_read_past_its_readme(tmp_path):
    with zipfile.ZipFile(tmp_path / "g.zip", "w") as archive:
        archive.writestr("readme.html", "<html>")
        archive.writestr("g.mtx", "%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n")
    data = Files(edges=tmp_path / "g.zip").read()
    assert edges_of(data) == spelled("1-2") and data.graph.num_nodes == 3


def test_a_workbook_gives_each_role_its_sheet(tmp_path):
    book = tmp_path / "g.xlsx"
    edges, nodes = pd.DataFrame({"from": [1, 2], "to": [2, 3]}), {"id": [3, 1], "class": list("qp")}
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame(nodes).to_excel(writer, sheet_name="Vertices", index=False)
        edges.to_excel(writer, sheet_name="Edges", index=False, startrow=2, startcol=1)
    data = Files(edges=book, labels=book).read()
    assert edges_of(data) == spelled("1-2 2-3") and data.classes.tolist() == [0, -1, 1]
    with pd.ExcelWriter(book) as writer:
        edges.to_excel(writer, sheet_name="May", index=False)
        edges[:1].to_excel(writer, sheet_name="June", index=False)
    with pytest.raises(RegeError, match="sheets May, June.*dataset.edge_sheet=1"):
        Files(edges=book).read()
    assert edges_of(Files(edges=book, edge_sheet="june").read()) == spelled("1-2")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.gpickle", b"\x80\x04", "is a pickle.*known formats"),
        ("g.dot", b"graph { a -- b }", "is Graphviz DOT.*GraphML"),
        ("g.bin", b"\x01\x00\x02", "unknown format .bin.*Parquet"),
        ("g.csv", b"<!DOCTYPE html>\n<html>Not found</html>", "is a web page"),
        ("g.tar.gz", gzip.compress(b"", mtime=0), "is an archive"),
        ("g.txt.gz", gzip.compress(b"a b\n" * 99, mtime=0)[:-9], "is not a readable file"),
        ("g.graphml", b"<graphml><graph>", "is not a readable graphml file"),
        ("g.parquet", b"a,b\n", "is not a readable parquet file"),
        ("g.xlsx", b"", "is not a readable excel file"),
        ("g.json", b"3", "is not a readable json file"),
        ("g.net", b"*Vertices 2\n*Edgeslist\n1 2\n", "edgeslist cannot be read"),
        ("g.net", b"*Vertices 3000000\n", "the limit is 2,000,000"),
        (
            "g.mtx",
            b"%%MatrixMarket matrix coordinate real general\n9000000000 9000000000 1\n",
            "limit",
        ),
    ],
)
def test_an_unknown_or_damaged_file_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RegeError, match=message):
        Files(edges=tmp_path / name).read()


def test_a_compressed_file_counts_at_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr("rege_bench.data.reading.sources.MAX_BYTES", 1000)
    (tmp_path / "g.gz").write_bytes(gzip.compress(b"a b\n" * 1000, mtime=0))
    with pytest.raises(RegeError, match="over the limit"):
        Files(edges=tmp_path / "g.gz").read()


def test_the_command_passes_the_settings_on_and_says_how_it_read(tmp_path, cli):
    rows = "".join(f"{k},{k % 7},{k % 5},{k + 1}\n" for k in range(30))
    edges = write(tmp_path, "no,buyer,seller,sum\n" + rows)
    nodes = "".join(f"{k * 100},{k},{k % 2},{k % 3}\n" for k in range(7))
    nodes = write(tmp_path, "age,key,bad,shop\n" + nodes, "n.csv")
    out = cli(
        f"dataset=files dataset.edges={edges} dataset.source_column=2 dataset.target_column=seller"
        f" dataset.weight_column=none dataset.features={nodes} dataset.label_column=bad"
        " dataset.ignore_columns=[shop] dataset.no_label=[] dataset.train_share=0.4"
        " attack=none defense=gcn runs=1 training.epochs=2"
    ).out
    for said in ("from buyer to seller", "unweighted", "ids from key", "shop (ignored)"):
        assert said in " ".join(out.split())
