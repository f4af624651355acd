label: GCN
_target_: rege_bench.defenses.gcn.Undefended
selects: {model: gcn, training: standard}
