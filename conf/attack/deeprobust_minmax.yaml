_target_: rege_bench.attacks.deeprobust.DeepRobustAttack
method: MinMax
rate: 0.1
seed: 0
