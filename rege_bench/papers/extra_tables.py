"""Tables that the papers lack: benchmarks, controls and robustness to every attack."""

from typing import Any, NamedTuple

from rege_bench.papers.published import GRAPHS, published_scores
from rege_bench.reporting.catalogue import Catalogue, Cell
from rege_bench.reporting.names import attack_label, label
from rege_bench.reporting.table import Rows, Score, Table

Changes = dict[str, Any]
ROBUST = ("mlp", "gcn", "gcn_svd", "gnnguard", "rege_d", "rege_plus")
THREATS: dict[str, tuple[str, Changes]] = {
    "P: MinMax": ("minmax", {}),
    "P: Meta": ("meta", {}),
    "P: GraD": ("grad", {}),
    "P: PR-BCD": ("prbcd", {}),
    "AP: Meta, sparing": ("meta", {"attack.spare_training_nodes": True}),
    "AP: self-training": ("self_training", {}),
    "TE: PR-BCD": ("prbcd", {"attack.threat": "transfer"}),
    "AE: PR-BCD": ("prbcd", {"attack.threat": "evasion"}),
}


class Column(NamedTuple):
    heading: str
    dataset: str
    attack: str = ""
    rate: float | None = None
    changes: Changes = {}  # noqa: RUF012
    task: str = "node_classification"
    metric: str = "accuracy"


def _table(
    catalogue: Catalogue,
    name: str,
    caption: str,
    columns: list[Column],
    methods: list[tuple[str, Changes]],
) -> Table:
    published = {score.cell: score.mean for score in published_scores("prognn.csv")}

    def score(column: Column, method: str, changes: Changes) -> Score:
        cell = Cell(column.task, column.dataset, column.attack, column.rate, method)
        found = catalogue.find(cell, {**column.changes, **changes})
        return Score.of(found, column.metric, None if changes else published.get(cell))

    rows: Rows = [
        (label(*method), [score(column, *method) for column in columns]) for method in methods
    ]
    return Table(
        name, caption, [column.heading for column in columns], rows, percent=columns[0].attack == ""
    )


def _plain(*methods: str) -> list[tuple[str, Changes]]:
    return [(method, {}) for method in methods]


def _graphs(attack: str, rate: float | None, graphs: tuple[str, ...] = GRAPHS) -> list[Column]:
    return [Column(label(graph), graph, attack, rate) for graph in graphs]


def headline(catalogue: Catalogue) -> Table:
    methods = _plain("gcn", "rgcn", "gcn_svd", "rege_d", "rege_m", "rege_plus")
    return _table(
        catalogue,
        "benchmark_10",
        "Accuracy on Pro-GNN's Metattack graphs at 10%.",
        _graphs("prognn_meta", 0.1),
        methods,
    )


def extra_tables(catalogue: Catalogue) -> list[Table]:
    main = _plain("mlp", "gcn", "rege_d", "rege_plus")
    controls: list[Changes] = [
        {},
        {"defense.noise": 0},
        {"defense.shuffle_radii": True},
        {"defense.recipe": "text"},
    ]
    schedules: list[Changes] = [{}, {"defense.schedule": "exact"}]
    splits = [
        Column(f"Split {k}", "cora", "meta", 0.1, {"dataset.split_seed": k}) for k in range(1, 6)
    ]
    links = [
        Column(f"{label(graph)} {label(metric)}", graph, task="link_prediction", metric=metric)
        for graph in ("cora", "citeseer", "pubmed")
        for metric in ("auc", "ap")
    ]
    specs = [
        ("benchmark_clean", "Accuracy on the clean graphs.", _graphs("none", None), main),
        (
            "benchmark_25",
            "Accuracy on Pro-GNN's Metattack graphs at 25%.",
            _graphs("prognn_meta", 0.25),
            main,
        ),
        (
            "schedules",
            "Fast and published schedules on Pro-GNN's Metattack graphs at 10%.",
            _graphs("prognn_meta", 0.1, ("cora", "citeseer", "polblogs")),
            [(method, changes) for method in ("prognn", "adv_train") for changes in schedules],
        ),
        (
            "controls",
            "REGE's controls: accuracy under Meta at 10%.",
            _graphs("meta", 0.1),
            [("rege_d", changes) for changes in controls],
        ),
        (
            "splits",
            "Accuracy on Cora under Meta at 10%, on five splits with an attack each.",
            splits,
            _plain("gcn", "gcn_svd", "rege_d", "rege_plus"),
        ),
        (
            "gae_plus",
            "Link prediction with our autoencoder, in percent.",
            links,
            _plain("gae/standard", "gae/adv_l2", "gae_plus/standard", "gae_plus/adv_l2"),
        ),
    ]
    tables = [headline(catalogue), *(_table(catalogue, *spec) for spec in specs)]
    return [
        *tables,
        _attack_strength(catalogue),
        _radius_rules(catalogue),
        *(_robustness(catalogue, graph) for graph in GRAPHS),
    ]


def _attack_strength(catalogue: Catalogue) -> Table:
    attacks: list[tuple[str, float | None]] = [
        ("none", None),
        *((name, 0.1) for name in ("random", "dice", "minmax", "meta", "grad", "prbcd")),
    ]
    rows: Rows = [
        (
            attack_label(attack, rate),
            [
                Score.of(
                    catalogue.find(
                        Cell("node_classification", graph, attack, rate, "gcn"),
                    ),
                    "accuracy",
                )
                for graph in GRAPHS
            ],
        )
        for attack, rate in attacks
    ]
    return Table(
        "attacks",
        "Accuracy of a retrained GCN on each largest component.",
        list(map(label, GRAPHS)),
        rows,
        corner="Attack",
    )


def _radius_rules(catalogue: Catalogue) -> Table:
    columns = [
        (task, graph, metric)
        for task, metric in (("link_prediction", "auc"), ("clustering", "accuracy"))
        for graph in ("cora", "citeseer")
    ]

    def score(rule: str, task: str, graph: str, metric: str) -> Score:
        cell = Cell(task, graph, "", None, "gae/adv_l2")
        default = "paper" if task == "link_prediction" else "code"
        return Score.of(
            catalogue.find(cell, {} if rule == default else {"training.radius_rule": rule}), metric
        )

    headings = [
        f"{label(graph)} {task.split('_')[0]} {label(metric)}" for task, graph, metric in columns
    ]
    rows: Rows = [
        (rule, [score(rule, *column) for column in columns]) for rule in ("paper", "code")
    ]
    return Table(
        "radius_rules",
        "AT-L2-GAE under both L2 radius rules, in percent.",
        headings,
        rows,
        percent=True,
        corner="Rule",
    )


def _robustness(catalogue: Catalogue, graph: str) -> Table:
    columns = [
        Column("Clean", graph, "none"),
        *(
            Column(heading, graph, attack, 0.1, changes)
            for heading, (attack, changes) in THREATS.items()
        ),
    ]
    table = _table(
        catalogue,
        f"robustness_{graph}",
        f"Accuracy on {label(graph)} under every attack at 10%.",
        columns,
        _plain(*ROBUST),
    )
    for _, cells in table.rows:
        scores = [cell for cell in cells if isinstance(cell, Score)]
        cells.append(min(scores, key=lambda score: -1 if score.mean is None else score.mean))
    table.columns.append("Worst")
    table.notes.append(
        "P: poisoning, transferred from a surrogate. AP: adaptive poisoning, which knows the"
        " defenses. TE: evasion, transferred from a GCN. AE: evasion aimed at the row's own forward"
        " pass. The MLP is the floor."
    )
    return table
