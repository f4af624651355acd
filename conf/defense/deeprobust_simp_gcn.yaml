_target_: rege_bench.defenses.deeprobust.DeepRobustDefense
method: SimPGCN
hidden: 16
epochs: 200
