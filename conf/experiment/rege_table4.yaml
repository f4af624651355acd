# REGE's Table 4: with and without the curriculum.
grids:
  - dataset=citeseer,cora attack=minmax,meta attack.rate=0.1 defense=rege_nct_d,rege_d,rege_nct_m,rege_m
  - dataset=citeseer,cora attack=grad dataset.lcc=false attack.rate=0.1 defense=rege_nct_d,rege_d,rege_nct_m,rege_m
