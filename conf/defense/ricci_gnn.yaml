label: Ricci-GNN
_target_: rege_bench.defenses.ricci_gnn.RicciGNN
selects: {model: linear_gcn, training: ricci_gnn}
sigma: {choose: [0.2, 0.4, 0.6, 1.0]}
hops: 2
updates: 50
graphs: 20
