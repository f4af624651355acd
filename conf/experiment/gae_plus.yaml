# Our stronger autoencoder.
grids:
  - task=link_prediction dataset=cora,citeseer,pubmed model=gae_plus training=standard,adv_l2
