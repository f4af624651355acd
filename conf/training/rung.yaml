# The settings of RUNG's code.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 300
lr: 0.05
weight_decay: 5.0e-4
decay_on: all
select: last
patience: null
