# APPNP's settings.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 1000
lr: 0.01
weight_decay: 5.0e-4
decay_on: all
select: loss
patience: 100
