_target_: rege_bench.defenses.deeprobust.DeepRobustDefense
method: GCNSVD
hidden: 16
epochs: 200
options: {k: 15}
