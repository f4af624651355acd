# Huang et al.'s Figure 2: the number of steps T.
grids:
  - task=link_prediction,clustering dataset=cora model=gae,vgae training=adv_l2,adv_linf training.steps=1,2,3,4 runs=30
