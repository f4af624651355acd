label: GraphReshape
_target_: rege_bench.defenses.graph_reshape.GraphReshape
selects: {model: wide_gcn, training: graph_reshape}
theta: 0.7
patience: 400
max_locator_epochs: 100000
