# Huang et al.'s Table 3: clustering.
grids:
  - task=clustering dataset=cora model=gae,vgae training=standard,adv_l2,adv_linf runs=10
