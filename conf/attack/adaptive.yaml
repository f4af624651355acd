label: Adaptive
_target_: rege_bench.attacks.adaptive.Adaptive
rate: 0.1
seed: 0
source: compute
knows: training_labels
tries: [meta_pgd, meta_pgd_validation, meta_pgd_both, meta_margin, meta, grad, minmax, prbcd, self_training, predictor, training]
block_size: null
steps: 50
lr: 2000.0
loss: prob_margin
exchanges: 30
