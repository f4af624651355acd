# The clean graphs, and the attacked graphs published with Pro-GNN.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs attack=none,prognn_meta attack.rate=0.1,0.25 defense=mlp,gcn,gcn_on_validation,rege_d,rege_plus
  - dataset=cora,citeseer,cora_ml,polblogs attack=prognn_meta attack.rate=0.1 defense=rgcn,gcn_svd,rege_m
  - dataset=cora,citeseer,polblogs attack=prognn_meta attack.rate=0.1 defense=adv_train,prognn runs=3
