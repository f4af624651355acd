# Huang et al.'s Table 4: clustering.
grids:
  - task=clustering dataset=citeseer model=gae,vgae training=standard,adv_l2,adv_linf runs=10
