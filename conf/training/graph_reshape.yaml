# The last stage of GraphReshape.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 100
lr: 0.01
weight_decay: 5.0e-6
decay_on: all
select: last
