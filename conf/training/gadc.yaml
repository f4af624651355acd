# The settings of GADC's code.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 100
lr: 0.02
weight_decay: 1.0e-5
decay_on: all
select: loss
