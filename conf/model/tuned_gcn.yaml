# As Mujkanovic et al. (NeurIPS 2022) tuned it.
defaults: [gcn, _self_]
hidden: 64
dropout: 0.9
init: glorot
