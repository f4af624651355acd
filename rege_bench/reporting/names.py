"""How tables and figures name things."""

from typing import Any

NAMES = {
    "cora": "Cora", "citeseer": "Citeseer", "cora_ml": "CoraML", "polblogs": "PolBlogs",
    "pubmed": "PubMed", "blogcatalog": "BlogCatalog", "flickr": "Flickr", "acm": "ACM",
    "none": "Clean", "minmax": "MinMax", "meta": "Meta", "grad": "GraD", "prbcd": "PR-BCD",
    "random": "Random", "dice": "DICE", "prognn_meta": "Pro-GNN's Meta",
    "minmax_training": "MinMax on training nodes",
    "gcn": "GCN", "mlp": "MLP", "adv_train": "Adv-Train", "rgcn": "RGCN", "gcn_svd": "GCN-SVD",
    "gnnguard": "GNNGuard", "prognn": "ProGNN", "gadc": "GADC", "graph_reshape": "GraphReshape",
    "ricci_gnn": "Ricci-GNN", "rege_d": "REGE (D)", "rege_m": "REGE (M)",
    "rege_nct_d": "REGE-NCT (D)", "rege_nct_m": "REGE-NCT (M)", "rege_plus": "REGE+ (ours)",
    "accuracy": "Accuracy", "auc": "AUC", "ap": "AP", "nmi": "NMI", "f1": "F1",
    "precision": "Precision", "ari": "ARI", "probe_accuracy": "Linear probe",
}  # fmt: skip
MODELS = {"gae": "GAE", "vgae": "VGAE", "gae_plus": "GAE+ (ours)"}
TRAININGS = {"standard": "", "adv_l2": "AT-L2-", "adv_linf": "AT-Linf-"}
SCHEDULED = ("adv_train", "prognn")


def label(name: str, changes: dict[str, Any] | None = None) -> str:
    """A dataset, attack, metric or method, with its schedule and any changed settings."""
    model, _, training = name.partition("/")
    text = NAMES.get(name, name)
    if model in MODELS and training in TRAININGS:
        text = TRAININGS[training] + MODELS[model]
    changes = dict(changes or {})
    if name in SCHEDULED:
        text += f" ({changes.pop('defense.schedule', 'fast')})"
    return ", ".join(
        [text, *(f"{key.removeprefix('defense.')}={value}" for key, value in changes.items())]
    )


def attack_label(attack: str, rate: float | None) -> str:
    return label(attack) if rate is None else f"{label(attack)} ({100 * rate:g}%)"


def position(name: str) -> int:
    """Where a method stands among the rows. Methods that are not built in come last."""
    return list(NAMES).index(name) if name in NAMES else len(NAMES)
