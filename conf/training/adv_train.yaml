# The settings of Adv-Train's code. An epoch is one round.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 800
lr: 0.01
weight_decay: 5.0e-4
decay_on: first_weight
select: last
