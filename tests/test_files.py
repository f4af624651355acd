import csv

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rege_bench.data.files import Files
from rege_bench.errors import RegeError

EDGES = "source,target,weight\n007,7,1.5\n7,NA,2\nNA,Zoë,0.25\nZoë,007,1\n"
FEATURES = "id,a,b\n007,1,0.5\n7,0,2\nNA,3,0\nZoë,1,1\n"
LABELS = "node,label\n007,NA\n7,x\nNA,x\n"


def read(folder, header=None, **contents):
    paths = {kind: folder / f"{kind}.csv" for kind in contents}
    for kind, content in contents.items():
        paths[kind].write_bytes(content if isinstance(content, bytes) else content.encode())
    return Files(**paths, header=header).load(split=False)


def summary(data):
    return data.graph, data.node_ids.tolist(), data.classes.tolist(), data.class_names


def test_a_clean_file_keeps_ids_and_classes_as_text(tmp_path):
    data = read(tmp_path, edges=EDGES, features=FEATURES, labels=LABELS)
    assert data.node_ids.tolist() == ["7", "NA", "007", "Zoë"]
    assert data.graph.adjacency.toarray()[0].tolist() == [0, 2, 1.5, 0]
    assert data.graph.features.toarray().tolist() == [[0, 2], [3, 0], [1, 0.5], [1, 1]]
    assert [data.class_names[c] if c >= 0 else None for c in data.classes] == ["x", "x", "NA", None]


def lines(change):
    return lambda text: "".join(change(k, line) + "\n" for k, line in enumerate(text.splitlines()))


SAVED_AS = {
    "Excel": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "German Excel": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned spaces": lambda text: text.replace(",", "   "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "R's write.csv": lines(lambda k, line: f'"{k or ""}","' + line.replace(",", '","') + '"'),
    "R's write.table": lines(
        lambda k, line: f'"{k}" ' * (k > 0) + '"' + line.replace(",", '" "') + '"'
    ),
    "SNAP": lambda text: "# A graph\n# Nodes: 4 Edges: 4\n# " + text.replace(",", "\t"),
    "a title": lambda text: "My graph, exported in May\n\n" + text,
    "a padded title": lambda text: "My graph,,\n,,\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "capitals": lines(lambda k, line: line if k else line.upper()),
    "no header": lambda text: text.split("\n", 1)[1],
    "shuffled rows": lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    "trailing separators": lines(lambda k, line: line + ",,"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "a code fence": lambda text: f"```csv\n{text}```\n",
    "comments between rows": lambda text: text.replace("\n", "\n# so, far, so, good\n#ok\n"),
    "export details": lambda text: "Exported,2024-05-01\nBy,Ann\n\n" + text,
    "quotes after spaces": lines(lambda k, line: '"' + line.replace(",", '", "') + '"'),
    "columns reversed": lines(lambda k, line: ",".join(line.split(",")[::-1])),
    "decomposed accents": lambda text: text.replace("ë", "e\u0308"),
}


@pytest.mark.parametrize("kind", ["edges", "features", "labels"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(form, kind, tmp_path):
    files = {"edges": EDGES, "features": FEATURES, "labels": LABELS}
    if (form, kind) == ("columns reversed", "features"):  # Numbers keep the order of their columns.
        files[kind] = "id,b,a\n007,0.5,1\n7,2,0\nNA,0,3\nZoë,1,1\n"
    clean = summary(read(tmp_path, edges=EDGES, features=FEATURES, labels=LABELS))
    assert summary(read(tmp_path, **{**files, kind: SAVED_AS[form](files[kind])})) == clean


@pytest.mark.parametrize(
    ("text", "ids", "weights"),
    [
        ("Source,Target,Type,Id,Label,Weight\na,b,Undirected,0,,3\n", ["a", "b"], [3]),
        ("Target,Weight,Source\nb,3,a\n", ["a", "b"], [3]),
        ("paper,cites\n1,2\n2,3\n", ["1", "2", "3"], [1, 1]),
        ("v1,v2\nv3,v4\n", ["v1", "v2", "v3", "v4"], [1, 1]),
        ("V1,V2\n5,6\n", ["5", "6"], [1]),
        ("#python,#rust\n#rust,go\n", ["go", "#rust", "#python"], [1, 1]),
        ("New York,Boston\nBoston,Rome\n", ["Rome", "Boston", "New York"], [1, 1]),
        ("a b 0,5\nb c 1,5\n", ["a", "b", "c"], [0.5, 1.5]),
        ("1 2\n2\t3\n3 4\n4 1\n", ["1", "2", "3", "4"], [1, 1, 1, 1]),
    ],
)
def test_edge_lists_of_other_layouts(text, ids, weights, tmp_path):
    data = read(tmp_path, edges=text)
    assert data.node_ids.tolist() == ids
    assert data.graph.adjacency[*data.graph.edges.T].tolist() == weights


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"edges": EDGES.encode("cp1252")}, "edges.csv, line 4: this is not UTF-8"),
        ({"edges": EDGES.encode("utf-16")}, "line 1: this is not UTF-8"),
        ({"edges": EDGES + "lonely\n"}, "line 6: an edge needs two ids"),
        ({"edges": EDGES + "a,b,1,5\n"}, "line 6: 4 cells"),
        ({"edges": EDGES + "a,b,heavy\n"}, "line 6: the weight is 'heavy'"),
        ({"edges": EDGES + "a,b,-1\n"}, "line 6: the weight -1 is negative"),
        ({"edges": EDGES + 'a,"b,1\nc,d,1\n'}, "line 6: the quotes do not match"),
        ({"edges": EDGES + EDGES}, "line 6: the header appears again"),
        ({"edges": EDGES + "#7,NA,1\n"}, "line 6: #7 may be an id"),
        ({"edges": "from;to;weight\na;b;1,234\n"}, "line 2: 1,234 may have a decimal mark"),
        ({"edges": "from;to;weight\na;b;1.5\nb;c;0,5\n"}, "line 3: the weight is '0,5'"),
        ({"edges": 'from,to\na,b\nb,"c\nc,d\n'}, "line 3: the quotes do not match"),
        ({"edges": "a,b\nb,c\nfrom,to\nc,a\n"}, "line 3: from, to may be a header"),
        ({"edges": EDGES + "Total,12,4.75\n"}, "line 6: Total starts a row of totals"),
        ({"edges": "from,to\n1,2\n2,3\n3,4\n4,NA\n"}, "line 5: NA stands for a missing id"),
        ({"edges": "from,to\n1,2\n2,4.21335E+15\n"}, "line 3: .* a spreadsheet rounded"),
        ({"edges": "source,weight\na,1\n"}, "only one column for them"),
        ({"edges": "ann,bob\ncy,dee\ndee,eve\n"}, "line 1: ann and bob may be a header or an edge"),
        ({"edges": ""}, "has no edges"),
        ({"features": FEATURES + "new,inf,1\n"}, "features.csv, line 6: a is 'inf'"),
        ({"features": FEATURES + "new,about 3,1\n"}, "line 6: a is 'about 3'.*ignore_columns=a"),
        ({"features": FEATURES + "Total,5,3.5\n"}, "line 6: Total is no node"),
        ({"features": FEATURES + FEATURES}, "line 6: the header appears again"),
        ({"features": FEATURES + ",kg,cm\n"}, "line 6: the id in id is empty"),
        ({"labels": LABELS + "7,y\n"}, "line 5: node '7' has other values on line 3"),
        ({"labels": "id,label\nn7,x\nn1,y\n"}, "are not in edges.csv"),
        ({"labels": "Id,Label,Class\n7,seven,x\n"}, "dataset.label_column"),
        (
            {"labels": LABELS, "split": "node,split\n7,train\nNA,later\n"},
            "line 3: 'later' is none of",
        ),
    ],
)
def test_a_file_that_cannot_be_read_safely_names_the_line_and_the_cause(files, message, tmp_path):
    with pytest.raises(RegeError, match=message):
        read(tmp_path, **{"edges": EDGES, **files})


def test_ids_in_one_file_only_and_the_split_are_kept_and_reported(tmp_path):
    data = read(
        tmp_path,
        edges=EDGES + "na,7,1\n",
        features=FEATURES + "alone,1,1\n",
        labels=LABELS,
        split="id,set\n7,Train\nNA,VAL\n007,test\nZoë,test\n",
    )
    notes = " ".join(data.notes)
    assert data.graph.num_nodes == 6 and "'NA' and 'na' look alike" in notes
    assert (
        "'alone'" in notes
        and "1 nodes have no row of features" in notes
        and "Left 1 nodes out" in notes
    )
    assert [
        data.node_ids[part].tolist()
        for part in (data.split.train, data.split.validation, data.split.test)
    ] == [["7"], ["NA"], ["007"]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.text('ab1 ,;"=#%_<é', min_size=1, max_size=5).filter(lambda s: s == s.strip()),
        min_size=3,
        max_size=6,
        unique=True,
    )
)
def test_any_quoted_ids_survive(tmp_path, ids):
    with (tmp_path / "e.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [("source", "target"), *zip(ids, ids[1:] + ids[:1], strict=True)]
        )
    assert sorted(Files(edges=tmp_path / "e.csv").read().node_ids) == sorted(ids)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("rege_bench.data.reading.table.MAX_ROWS", 3)
    with pytest.raises(RegeError, match="limit of 3 rows"):
        read(tmp_path, edges=EDGES)


def test_npz_and_mat_files_and_no_pickles(tmp_path, small):
    a, x = small.graph.adjacency, small.graph.x
    parts = {
        f"{name}_{part}": getattr(m, part)
        for name, m in (("adj", a), ("attr", x))
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "g.npz", **parts, labels=small.classes)
    scipy.io.savemat(
        tmp_path / "g.mat", {"Network": a, "Attributes": x, "Label": small.classes + 1}
    )
    for name in ("g.npz", "g.mat"):
        data = Files(edges=tmp_path / name).load()
        assert data.graph == small.graph and np.array_equal(data.classes, small.classes)
    np.savez(tmp_path / "pickled.npz", **parts, labels=small.classes.astype(object))
    (tmp_path / "cut.mat").write_bytes((tmp_path / "g.mat").read_bytes()[:300])
    for name in ("pickled.npz", "cut.mat"):
        with pytest.raises(RegeError, match=f"{name} is not"):
            Files(edges=tmp_path / name).load()


def test_an_attacked_graph_from_a_matrix_or_an_edge_list(tmp_path, cli):
    from rege_bench.data.embedded import Karate

    attacked = Karate().load().graph.flip(np.array([[0, 1], [0, 33], [5, 20]]))
    sp.save_npz(tmp_path / "a.npz", attacked.adjacency)
    np.savetxt(tmp_path / "a.txt", attacked.edges, fmt="%d")
    for name in ("a.npz", "a.txt"):
        assert (
            "2 added, 1 removed"
            in cli(
                f"dataset=karate defense=gcn runs=1 attack=file attack.path={tmp_path / name}"
            ).out
        )
    assert str(tmp_path) not in str(cli.records())
    assert "has 34 nodes, and the dataset has 600" in cli.refused(
        f"attack=file attack.path={tmp_path / 'a.npz'}"
    )


def test_a_pyg_dataset_by_name(cli):
    assert (
        "34 nodes, 78 edges"
        in cli(
            "dataset=pyg dataset.dataset=KarateClub dataset.split_seed=0 attack=none defense=gcn"
            " runs=1"
        ).out
    )
    assert "Cannot load" in cli.refused("dataset=pyg dataset.dataset=Nothing")
