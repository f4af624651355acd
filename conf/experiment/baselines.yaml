# The newer baselines, on the clean graphs and on the attacked graphs published with Pro-GNN.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs attack=none,prognn_meta attack.rate=0.1,0.25 defense=appnp,gpr_gnn,grand,soft_median,rung,stable,garnet runs=3
  - dataset=cora,citeseer,cora_ml attack=none,prognn_meta attack.rate=0.1,0.25 defense=gcn_jaccard,strg runs=3
