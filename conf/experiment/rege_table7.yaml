# REGE's Table 7: Cora at 3 and 7 %.
grids:
  - dataset=cora attack=minmax,meta attack.rate=0.07,0.03 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=3
  - dataset=cora attack=grad dataset.lcc=false attack.rate=0.07,0.03 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=3
  - dataset=cora attack=minmax,meta attack.rate=0.07,0.03 defense=adv_train,prognn runs=3
  - dataset=cora attack=grad dataset.lcc=false attack.rate=0.07,0.03 defense=adv_train,prognn runs=3
