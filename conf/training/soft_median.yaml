# The settings of Mujkanovic et al. for Soft Median GDC.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 3000
lr: 0.01
weight_decay: 1.0e-3
decay_on: all
select: loss
patience: 50
