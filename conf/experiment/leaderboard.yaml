# Every defense, clean and under the worst poisoning at 10 % by an attacker who knows all labels.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs attack=none defense=mlp,gcn,gcn_tuned,gcn_on_validation,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,prognn,adv_train,appnp,gpr_gnn,grand,soft_median,rung,stable,garnet,rege_d,rege_m,rege_plus,auto runs=3
  - dataset=cora,citeseer,cora_ml attack=none defense=gcn_jaccard,strg runs=3
  - dataset=cora,citeseer,cora_ml,polblogs attack=adaptive attack.knows=all_labels defense=mlp,gcn,gcn_tuned,gcn_on_validation,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,prognn,adv_train,appnp,gpr_gnn,grand,soft_median,rung,stable,garnet,rege_d,rege_m,rege_plus,auto runs=3
  - dataset=cora,citeseer,cora_ml attack=adaptive attack.knows=all_labels defense=gcn_jaccard,strg runs=3
