label: GCN-Jaccard
_target_: rege_bench.defenses.gcn_jaccard.GCNJaccard
selects: {model: gcn, training: standard}
threshold: {choose: [0.01, 0.02, 0.03, 0.04, 0.05, 0.1]}
