_target_: rege_bench.models.pyg.GAT
tasks: [node_classification, embed]
hidden: 8
heads: 2
dropout: 0.5
