# Huang et al.'s Figure 1: each ε on a log grid around its default.
grids:
  - task=link_prediction dataset=cora model=gae,vgae training=adv_l2 training.feature_epsilon=0.003,0.03,0.3,3.0,30.0 runs=30
  - task=clustering dataset=cora model=gae,vgae training=adv_l2 training.feature_epsilon=0.005,0.05,0.5,5.0,50.0 runs=30
  - task=link_prediction,clustering dataset=cora model=gae,vgae training=adv_l2 training.edge_epsilon=0.00001,0.0001,0.001,0.01,0.1 runs=30
  - task=link_prediction,clustering dataset=cora model=gae,vgae training=adv_linf training.feature_epsilon=0.00001,0.0001,0.001,0.01,0.1 runs=30
  - task=link_prediction,clustering dataset=cora model=gae,vgae training=adv_linf training.edge_epsilon=0.001,0.01,0.1,1.0,10.0 runs=30
