_target_: rege_bench.tasks.node_classification.NodeClassification
selects: {attack: meta, defense: rege_d}
outputs: [predictions, export]
outputs_by_job: [predictions, export]
predictions: null
export: null
