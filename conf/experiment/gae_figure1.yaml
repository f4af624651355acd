# Huang et al.'s Figure 1: each ε on a log grid around its default.
grids:
  - task=link_prediction,clustering dataset=cora model=gae training=adv_l2 training.feature_epsilon=0.03,0.3,3.0 runs=30
  - task=link_prediction,clustering dataset=cora model=gae training=adv_l2 training.edge_epsilon=0.0001,0.001,0.01 runs=30
  - task=link_prediction,clustering dataset=cora model=gae training=adv_linf training.feature_epsilon=0.0001,0.001,0.01 runs=30
  - task=link_prediction,clustering dataset=cora model=gae training=adv_linf training.edge_epsilon=0.01,0.1,1.0 runs=30
