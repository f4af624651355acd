# Our stronger autoencoder.
grids:
  - task=link_prediction dataset=cora,citeseer model=gae_plus training=standard,adv_l2
  - task=link_prediction dataset=pubmed model=gae_plus training=standard,adv_l2 runs=3
