# All three attacks at 10 %, against every defense but the two slowest.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs attack=minmax,meta attack.rate=0.1 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=10
  - dataset=cora,citeseer,cora_ml,polblogs attack=grad dataset.lcc=false attack.rate=0.1 defense=gcn,rege_d,rege_m,rgcn,gcn_svd,gnnguard,gadc,graph_reshape,ricci_gnn,rege_plus runs=10
