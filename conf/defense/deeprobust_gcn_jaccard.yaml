_target_: rege_bench.peers.deeprobust_defenses.DeepRobustDefense
method: GCNJaccard
hidden: 16
epochs: 200
options: {threshold: 0.01}
