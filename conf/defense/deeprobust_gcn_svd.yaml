_target_: rege_bench.peers.deeprobust_defenses.DeepRobustDefense
method: GCNSVD
hidden: 16
epochs: 200
options: {k: 15}
