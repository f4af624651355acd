# Huang et al.'s Table 5: clustering.
grids:
  - task=clustering dataset=pubmed model=gae,vgae training=standard,adv_l2,adv_linf runs=10
