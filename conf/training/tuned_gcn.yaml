# Mujkanovic et al. train their tuned GCN as they do Soft Median GDC.
defaults: [soft_median, _self_]
