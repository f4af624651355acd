# Huang et al.'s Table 2: link prediction.
grids:
  - task=link_prediction dataset=cora,citeseer,pubmed model=gae,vgae training=standard,adv_l2,adv_linf runs=30
