_target_: rege_bench.defenses.deeprobust.DeepRobustDefense
method: RGCN
hidden: 16
epochs: 200
