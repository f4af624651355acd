_target_: rege_bench.peers.deeprobust_defenses.DeepRobustDefense
method: GCN
hidden: 16
epochs: 200
