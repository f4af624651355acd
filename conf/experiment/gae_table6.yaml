# Huang et al.'s Table 6: anomaly detection.
grids:
  - task=anomaly_detection dataset=flickr,blogcatalog,acm model=gae training=standard,adv_l2,adv_linf runs=10
