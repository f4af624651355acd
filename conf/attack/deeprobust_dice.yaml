_target_: rege_bench.peers.deeprobust_attacks.DeepRobustAttack
method: DICE
rate: 0.1
seed: 0
