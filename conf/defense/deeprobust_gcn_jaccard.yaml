_target_: rege_bench.defenses.deeprobust.DeepRobustDefense
method: GCNJaccard
hidden: 16
epochs: 200
options: {threshold: 0.01}
