# For RGCN, which has its own penalties, and GNNGuard, whose code turns the decay off.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: 200
lr: 0.01
weight_decay: 0.0
decay_on: all
select: either
