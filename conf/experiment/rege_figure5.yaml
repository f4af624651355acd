# REGE's Figure 5: accuracy against the number of components, under Meta at 10 %.
# A short curriculum is too little training at the code's learning rate, so both recipes run.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs defense=rege_d defense.recipe=code,text defense.views.max_rank=10,25,50,100,200 runs=3
  - dataset=cora,citeseer,cora_ml,polblogs defense=gcn_svd defense.rank=10,25,50,100,200 runs=3
