_target_: rege_bench.defenses.deeprobust.DeepRobustDefense
method: GCN
hidden: 16
epochs: 200
