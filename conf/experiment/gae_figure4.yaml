# Huang et al.'s Figure 4, the linear probe by degree, comes from the clustering runs.
include:
  - gae_table3
  - gae_table4
