label: MLP
_target_: rege_bench.defenses.gcn.MLP
selects: {model: gcn, training: standard}
