_target_: rege_bench.peers.deeprobust_defenses.DeepRobustDefense
method: ProGNN
hidden: 16
epochs: 1000
options:
  lr: 5.0e-4
  weight_decay: 5.0e-4
  lr_adj: 0.01
  inner_steps: 2
  alpha: {by: dataset.name, polblogs: 1.0e-4, default: 5.0e-4}
  beta: {by: dataset.name, polblogs: 5.0, default: 1.5}
  gamma: 1.0
  lambda_: {by: dataset.name, citeseer: 1.0e-4, polblogs: 0.0, default: 1.0e-3}
