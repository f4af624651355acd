# Five splits, each with its own attack.
grids:
  - dataset=cora dataset.split_seed=1,2,3,4,5 defense=gcn,gcn_svd,rege_d,rege_plus runs=3
