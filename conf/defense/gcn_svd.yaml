label: GCN-SVD
_target_: rege_bench.defenses.gcn_svd.GCNSVD
selects: {model: gcn, training: standard}
rank: {choose: [10, 15, 50]}
