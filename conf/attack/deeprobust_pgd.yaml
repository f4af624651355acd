_target_: rege_bench.peers.deeprobust_attacks.DeepRobustAttack
method: PGDAttack
rate: 0.1
seed: 0
steps: 200
