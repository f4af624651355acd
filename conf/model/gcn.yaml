_target_: rege_bench.models.gcn.GCN
tasks: [node_classification, embed]
hidden: 16
dropout: 0.5
relu: true
bias: true
init: fan_out
