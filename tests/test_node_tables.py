"""Raw node tables: their ids, labels and split, and the encoding of the rest."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from test_edge_tables import advised, write

from rege_bench.data.embedded import Karate
from rege_bench.data.files import Files
from rege_bench.errors import RegeError
from rege_bench.models.saving import from_arrays, to_arrays

RING = "0,1\n1,2\n2,3\n3,0\n"
X = [[0.5, 1], [0.25, 0], [2, 1], [0.75, 1]]


def read(folder, edges=RING, features=None, labels=None, split=None, **settings):
    texts = {"edges": edges, "features": features, "labels": labels, "split": split}
    paths = {key: write(folder, text, f"{key}.csv") for key, text in texts.items() if text}
    encoding = settings.pop("encoding", None)
    return Files(**paths, **settings).load(split=False, encoding=encoding)


def labels_of(data):
    return [data.class_names[k] if k >= 0 else None for k in data.classes]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,node\n0.25,0,1\n0.5,1,0\n2,1,2\n0.75,1,3\n",
        "a,account,b\n0.25,1,0\n0.5,0,1\n2,2,1\n0.75,3,1\n",
        ",a,user_id,b\n0,0.25,1,0\n1,0.5,0,1\n2,2,2,1\n3,0.75,3,1\n",
        "id,a,b\n1.0,0.25,0\n0.0,0.5,1\n2.0,2,1\n3.0,0.75,1\n",
        "0.5,1\n0.25,0\n2,1\n0.75,1\n",
        "a,b\n0.5,1\n0.25,0\n2,1\n0.75,1\n",
        "0,1\n0.5,1\n0.25,0\n2,1\n0.75,1\n",
        ",0,1\n0,0.5,1\n1,0.25,0\n2,2,1\n3,0.75,1\n",
        "# id a b\n0 0.5 1\n1 0.25 0\n2 2 1\n3 0.75 1\n",
        "node_id\tfeature\n0\t0.5,1\n1\t0.25,0\n2\t2,1\n3\t0.75,1\n",
        'id,v\n0,"[0.5, 1]"\n1,"[0.25 0.  ]"\n2,"[2, 1]"\n3,"[0.75, 1]"\n',
        "id,a,b\n0,0.5,Yes\n1,0.25,no\n2,2,TRUE\n3,0.75,true\n",
        "id,a,label,b,split\n0,0.5,1,1,train\n1,0.25,0,0,val\n2,2,1,1,test\n3,0.75,0,1,test\n",
        "id,a,b,train_mask,test_mask\n0,0.5,1,1,0\n1,0.25,0,1,0\n2,2,1,0,1\n3,0.75,1,0,1\n",
    ],
)
def test_numbers_near_one_reach_their_nodes_as_they_are(text, tmp_path):
    assert read(tmp_path, features=text).graph.features.toarray().tolist() == X


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("3,0.5\n9,0.25\n1,2\n7,0.75\n", [[3, 0.5], [9, 0.25], [1, 2], [7, 0.75]]),
        ('"","a","b"\n"1",0.5,1\n"2",0.25,0\n"3",2,1\n"4",0.75,1\n', X),
        (",a,key,b\n0,0.25,1,0\n1,0.5,0,1\n2,2,2,1\n3,0.75,3,1\n", X),
    ],
)
def test_the_advice_on_doubtful_ids_gives_the_right_features(text, x, tmp_path):
    with pytest.raises(RegeError) as refusal:
        read(tmp_path, features=text)
    data = read(tmp_path, features=text, labels="2,p\n3,q\n", **advised(refusal))
    assert data.graph.features.toarray().tolist() == x
    assert labels_of(data) == [None, None, "p", "q"]


@pytest.mark.parametrize(
    ("text", "settings", "labels"),
    [
        ("label,id\np,0\np,1\nq,3\n", {}, ["p", "p", None, "q"]),
        ("Id,Label,timeset,modularity_class\n0,A,,1\n1,B,,1\n2,C,,0\n", {}, ["1", "1", "0", None]),
        ("id,y\n0,0\n1,1\n2,-1\n3,NA\n", {}, ["0", "1", None, None]),
        ("id,y\n0,0.0\n1,1.0\n2,-1.0\n3,\n", {}, ["0", "1", None, None]),
        ("id,y\n0,1\n1,-1\n2,-1\n", {}, ["1", "-1", "-1", None]),
        ("id,y\n0,0\n1,1\n2,-1\n", {"no_label": []}, ["0", "1", "-1", None]),
        ("id,y\n0,p\n1,q\n2,unknown\n", {"no_label": "unknown"}, ["p", "q", None, None]),
        ("0 1\n1 1\n2 0\n3 0\n4 0\n", {}, ["1", "1", "0", "0", "0"]),
        ("4\n2\n4\n2\n", {}, ["4", "2", "4", "2"]),
        ("id,cat,dog\n0,1,0\n1,0,1\n2,0,0\n3,1,0\n", {}, ["cat", "dog", None, "cat"]),
        ("0,7,p\n1,8,q\n2,9,q\n", {"label_column": 3}, ["p", "q", "q", None]),
        ("id,x,y,group\n0,1,5,p\n1,2,5,q\n2,3,5,q\n", {}, ["p", "q", "q", None]),
    ],
)
def test_labels(text, settings, labels, tmp_path):
    assert labels_of(read(tmp_path, labels=text, **settings)) == labels


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("id,a,b,label\n0,0.5,1,0\n1,0.25,0,1\n2,2,1,1\n3,0.75,1,0\n", {}),
        ("id,bad,a,b\n0,0,0.5,1\n1,1,0.25,0\n2,1,2,1\n3,0,0.75,1\n", {"label_column": "Bad"}),
        ("0,0,0.5,1\n1,1,0.25,0\n2,1,2,1\n3,0,0.75,1\n", {"label_column": 2}),
        ("0 0.5 1 Theory\n1 0.25 0 Rules\n2 2 1 Rules\n3 0.75 1 Theory\n", {}),
    ],
)
def test_the_label_is_never_a_feature(text, settings, tmp_path):
    data = read(tmp_path, features=text, labels=text, **settings)
    assert data.graph.features.toarray().tolist() == X
    assert data.classes[0] == data.classes[3] != data.classes[1] == data.classes[2]
    assert "(the label)" in data.notes[-1]


def test_the_label_is_no_feature_when_another_file_gives_it(tmp_path):
    features = "id,bad,a,b\n0,0,0.5,1\n1,1,0.25,0\n2,1,2,1\n3,0,0.75,1\n"
    data = read(tmp_path, features=features, labels="id,bad\n0,0\n1,1\n")
    assert data.graph.features.toarray().tolist() == X


def test_a_label_is_not_guessed_among_features(tmp_path):
    text = "id,group,bad\n0,p,0\n1,q,1\n2,p,1\n3,q,0\n"
    with pytest.raises(RegeError, match="columns are id, group, bad.*dataset.label_column"):
        read(tmp_path, features=text, labels=text)


def test_names_are_not_taken_for_classes(tmp_path):
    edges = "".join(f"{k},{k + 1}\n" for k in range(7))
    with pytest.raises(RegeError, match="no column looks like classes"):
        read(tmp_path, edges, labels="Id,Label\n" + "".join(f"{k},N{k}\n" for k in range(8)))


@pytest.mark.parametrize(
    "text",
    [
        "id,y,fold\n0,p,train\n1,q,Valid\n2,p,test\n3,q,\n",
        "id,y,train_mask,val_mask,test_mask\n0,p,1,0,0\n1,q,0,1,0\n2,p,0,0,1\n3,q,0,0,0\n",
    ],
)
def test_one_table_gives_the_labels_and_the_split(text, tmp_path):
    split = read(tmp_path, labels=text, split=text).split
    assert [part.tolist() for part in (split.train, split.validation, split.test)] == [
        [0],
        [1],
        [2],
    ]


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 400
    income, tiny = rng.lognormal(10, 2, n), rng.normal(0, 1e-9, n)
    city, days = rng.choice(["Rome", "Oslo", "Lima"], n), rng.integers(0, 2000, n)
    signal = (np.log(income) - 10) / 2 + tiny * 1e9 + (city == "Rome") + (days - 1000) / 600
    return pd.DataFrame(
        {
            "income": np.where(rng.random(n) < 0.05, np.nan, income),
            "tiny": tiny,
            "city": city,
            "person": np.arange(n),
            "member": rng.random(n) < 0.5,
            "joined": pd.Timestamp("2019-01-01") + pd.to_timedelta(days, "D"),
            "email": [f"p{k}@example.org" for k in range(n)],
            "invoice_id": rng.permutation(n) + 70_000,
            "bio": [f"likes the number {k} a lot" for k in range(n)],
            "rich": np.where(signal > 0.3, "yes", "no"),
        }
    )


def read_people(folder, table, csv=(), **settings):
    edges = "".join(f"{k},{(k + 1) % 400}\n" for k in range(400))
    text = table.to_csv(index=False, **dict(csv))
    return read(folder, edges, features=text, label_column="rich", **settings)


def test_a_raw_table_becomes_features_that_a_linear_model_can_use(people, tmp_path):
    data = read_people(tmp_path, people)
    x = data.graph.features.toarray()
    assert x.shape == (400, 4 + 1 + 3) and abs(x).max() < 5
    model = LogisticRegression().fit(x[:300], data.classes[:300])
    assert model.score(x[300:], data.classes[300:]) >= 0.9
    notes = " ".join(data.notes)
    assert "email, invoice_id (an id or a name); bio (free text); rich (the label)" in notes
    assert "Warning" not in notes


@pytest.mark.parametrize(
    "csv",
    [
        {"date_format": "%d/%m/%Y"},
        {"date_format": "%m/%d/%Y %H:%M"},
        {"date_format": "%d %b %Y", "na_rep": "n/a"},
        {"date_format": "%d.%m.%Y", "sep": ";", "decimal": ",", "na_rep": "#N/A"},
    ],
)
def test_other_spellings_and_another_order_give_the_same_features(csv, people, tmp_path):
    clean = read_people(tmp_path, people).graph
    assert read_people(tmp_path, people.iloc[::-1, ::-1], csv).graph.x.toarray() == pytest.approx(
        clean.x.toarray(), abs=1e-6
    )


def test_dates_that_may_start_with_the_day_or_the_month_are_refused(tmp_path):
    text = "id,seen\n0,01/02/2024\n1,02/01/2024\n2,03/01/2024\n3,04/01/2024\n"
    with pytest.raises(RegeError, match="line 2: in seen, 01/02/2024.*dataset.day_first"):
        read(tmp_path, features=text)
    assert read(tmp_path, features=text, day_first=True).graph.x.toarray().argmax() == 0
    assert read(tmp_path, features=text, day_first=False).graph.x.toarray().argmax() == 3


def test_raw_features_are_not_rescaled_and_codes_can_be_categories(tmp_path):
    text = "id,a,shop\n0,500,7\n1,25,7\n2,0,9\n3,75,9\n"
    data = read(tmp_path, features=text, raw_features=True, category_columns="shop")
    assert data.graph.x.toarray().tolist() == [[500, 1, 0], [25, 1, 0], [0, 0, 1], [75, 0, 1]]


def test_a_row_may_be_very_wide(tmp_path):
    x = np.random.default_rng(0).random((4, 6000))
    np.savetxt(tmp_path / "x.csv", x, delimiter=",")
    data = Files(edges=write(tmp_path, RING), features=tmp_path / "x.csv").read()
    np.testing.assert_allclose(data.graph.x.toarray(), x, rtol=1e-6)


def test_lists_of_feature_numbers_in_json(tmp_path):
    lists = write(tmp_path, json.dumps({"1": [0, 2], "0": [1], "2": [], "3": [2]}), "f.json")
    x = Files(edges=write(tmp_path, RING), features=lists).read().graph.x
    assert x.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 0, 0], [0, 0, 1]]


def test_a_column_that_gives_the_label_away_is_named(people, tmp_path):
    rich, rng = people["rich"] == "yes", np.random.default_rng(1)
    leaky = people.assign(
        copy=people["rich"],
        tier=np.where(rich, rng.choice(["gold", "platinum"], 400), "basic"),
        bonus=rich + rng.random(400) / 2,
        audited=np.where(rich, rng.random(400), np.nan),
    )
    notes = read_people(tmp_path, leaky).notes
    assert [note.split()[1] for note in notes if "Warning" in note] == ["tier", "bonus", "audited"]
    assert "copy (a copy of the label" in " ".join(notes)


def test_a_stored_encoding_gives_a_new_table_the_same_features(people, tmp_path):
    fitted = read_people(tmp_path, people)
    description, arrays = to_arrays(fitted.encoding)
    encoding = from_arrays(json.loads(json.dumps(description)), arrays)
    new = people.iloc[:50, ::-1].drop(columns=["rich", "bio"]).rename(columns={"city": "City"})
    new.loc[0, ["City", "tiny"]] = ["Atlantis", np.nan]
    data = read_people(tmp_path, new.assign(extra=1), encoding=encoding)
    x, known = data.graph.x.toarray(), fitted.graph.x.toarray()
    np.testing.assert_array_equal(x[1:50], known[1:50])
    assert not x[0, -3:].any() and abs(x[0, 3]) < 0.2 and "city (1)" in " ".join(data.notes)
    assert read_people(tmp_path, people, encoding=encoding).graph == fitted.graph
    with pytest.raises(RegeError, match="fitted with income, which this table lacks"):
        read_people(tmp_path, people.drop(columns="income"), encoding=encoding)
    with pytest.raises(RegeError, match="has none. Give one with the columns city"):
        read(tmp_path, encoding=encoding)
    with pytest.raises(RegeError, match="needs a table"):
        Karate().load(encoding=encoding)
