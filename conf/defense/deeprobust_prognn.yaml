_target_: rege_bench.peers.deeprobust_defenses.DeepRobustDefense
method: ProGNN
hidden: 16
epochs: {by: dataset.name, pubmed: 100, default: 1000}
options:
  lr: {by: dataset.name, pubmed: 0.01, default: 5.0e-4}
  weight_decay: 5.0e-4
  lr_adj: 0.01
  inner_steps: {by: dataset.name, pubmed: 30, default: 2}
  alpha: {by: dataset.name, polblogs: 1.0e-4, pubmed: 0.3, default: 5.0e-4}
  beta: {by: dataset.name, polblogs: 5.0, pubmed: 2.5, default: 1.5}
  gamma: 1.0
  lambda_: {by: dataset.name, citeseer: 1.0e-4, polblogs: 0.0, default: 1.0e-3}
