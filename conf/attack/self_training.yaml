_target_: rege_bench.attacks.self_training.AgainstSelfTraining
rate: 0.1
seed: 0
source: compute
block_size: null
steps: 125
lr: 1000.0
loss: prob_margin
