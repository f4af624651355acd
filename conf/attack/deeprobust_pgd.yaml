_target_: rege_bench.attacks.deeprobust.DeepRobustAttack
method: PGDAttack
rate: 0.1
seed: 0
steps: 200
