label: Pro-GNN's Meta
_target_: rege_bench.data.attacked.ProGnnMeta
rate: 0.1
