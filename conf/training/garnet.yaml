# The settings of GARNET's code.
_target_: rege_bench.training.loop.Training
tasks: [node_classification, embed]
epochs: {by: defense.heterophilous, true: 300, default: {by: dataset.name, pubmed: 150, default: 50}}
lr: {by: defense.heterophilous, true: 0.05, default: 0.01}
weight_decay: {by: dataset.name, pubmed: 5.0e-4, default: 0.0}
decay_on: all
select: accuracy
patience: null
