# REGE's Table 2: Cora at 1 and 10 %. As in the paper, GraD attacks the whole graph.
grids:
  - dataset=cora attack=minmax,meta attack.rate=0.1 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=10
  - dataset=cora attack=grad dataset.lcc=false attack.rate=0.1 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=10
  - dataset=cora attack=minmax,meta attack.rate=0.01 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=10
  - dataset=cora attack=grad dataset.lcc=false attack.rate=0.01 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=10
  - dataset=cora attack=minmax,meta attack.rate=0.1 defense=adv_train,prognn runs=3
  - dataset=cora attack=grad dataset.lcc=false attack.rate=0.1 defense=adv_train,prognn runs=3
  - dataset=cora attack=minmax,meta attack.rate=0.01 defense=adv_train,prognn runs=3
  - dataset=cora attack=grad dataset.lcc=false attack.rate=0.01 defense=adv_train,prognn runs=3
