_target_: rege_bench.models.pyg.SAGE
tasks: [node_classification, embed]
hidden: 16
dropout: 0.5
