# Huang et al.'s Figure 3: the weight λ.
grids:
  - task=link_prediction,clustering dataset=cora model=gae,vgae training=adv_l2,adv_linf training.strength=0,1,2,3,4,5,6,7 runs=30
