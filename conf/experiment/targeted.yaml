# Attacks on chosen nodes, and noise on the labels and the features.
grids:
  - dataset=cora,citeseer attack=prognn_nettack attack.per_target=0,5 defense=mlp,gcn,gcn_on_validation,rgcn,gcn_svd,gcn_jaccard,gnnguard,gadc,appnp,gpr_gnn,grand,soft_median,rung,stable,strg,garnet,rege_d,rege_plus runs=3
  - dataset=cora,citeseer attack=nettack defense=mlp,gcn,gcn_on_validation,rgcn,gcn_svd,gcn_jaccard,gnnguard,gadc,appnp,gpr_gnn,grand,soft_median,rung,stable,strg,garnet,rege_d,rege_plus runs=3
  - dataset=cora,citeseer attack=label_noise,feature_noise attack.rate=0.3 defense=mlp,gcn,grand,rege_d,rege_plus runs=3
