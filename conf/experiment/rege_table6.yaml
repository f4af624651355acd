# REGE's Table 6: Citeseer at 3 and 7 %.
grids:
  - dataset=citeseer attack=minmax,meta attack.rate=0.07,0.03 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=3
  - dataset=citeseer attack=grad dataset.lcc=false attack.rate=0.07,0.03 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=3
  - dataset=citeseer attack=minmax,meta attack.rate=0.07,0.03 defense=adv_train,prognn runs=3
  - dataset=citeseer attack=grad dataset.lcc=false attack.rate=0.07,0.03 defense=adv_train,prognn runs=3
