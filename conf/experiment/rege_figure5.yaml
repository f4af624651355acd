# REGE's Figure 5: accuracy against the number of components, under Meta at 10 %.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs defense=rege_d defense.views.max_rank=10,25,50,100,200 runs=3
  - dataset=cora,citeseer,cora_ml,polblogs defense=gcn_svd defense.rank=10,25,50,100,200 runs=3
