# Which MinMax REGE's published columns resemble. The first grid is the paper's own linear GCN.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs attack=minmax,minmax_training defense=gcn model=linear_gcn training.weight_decay=0.0 training.select=last
  - dataset=cora,citeseer,cora_ml,polblogs attack=minmax,minmax_training defense=graph_reshape,rege_d runs=3
