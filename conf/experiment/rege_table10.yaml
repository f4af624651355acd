# REGE's Table 10: with and without the curriculum.
grids:
  - dataset=cora_ml,polblogs attack=minmax,meta attack.rate=0.1 defense=rege_nct_d,rege_d,rege_nct_m,rege_m
  - dataset=cora_ml,polblogs attack=grad dataset.lcc=false attack.rate=0.1 defense=rege_nct_d,rege_d,rege_nct_m,rege_m
