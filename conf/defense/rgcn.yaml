label: RGCN
_target_: rege_bench.defenses.rgcn.RGCN
selects: {training: no_decay}
hidden: 32
dropout: 0.6
gamma: 1.0
kl_weight: 5.0e-4
l2_weight: 5.0e-4
