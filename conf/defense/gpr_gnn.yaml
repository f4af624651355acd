label: GPR-GNN
_target_: rege_bench.defenses.gpr_gnn.GPRGNN
selects: {training: gpr_gnn}
hidden: 64
dropout: 0.5
hops: 10
teleport: {by: dataset.name, pubmed: 0.2, actor: 0.9, chameleon: 1.0, squirrel: 0.0, default: 0.1}
unit_features: true
logit_dropout: {by: dataset.name, chameleon: 0.7, squirrel: 0.7, default: 0.5}
mlp_decay: {by: dataset.name, actor: 0.0, chameleon: 0.0, squirrel: 0.0, default: 5.0e-4}
