# Both readings of the L2 radius.
grids:
  - task=link_prediction,clustering dataset=cora,citeseer model=gae training=adv_l2 training.radius_rule=paper,code
