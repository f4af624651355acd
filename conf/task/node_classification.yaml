_target_: rege_bench.tasks.node_classification.NodeClassification
selects: {attack: meta, defense: rege_d}
