# Mujkanovic et al.'s envelopes, on three of their five splits. The others are 4242 and 1998.
grids:
  - dataset=cora,citeseer dataset.splitter=sklearn dataset.split_seed=1234,2021,1309 attack=none defense=gcn_tuned,rege_plus,rege_d,grand,soft_median runs=1
  - dataset=cora,citeseer dataset.splitter=sklearn dataset.split_seed=1234,2021,1309 attack=adaptive attack.tries=[meta_pgd,predictor,training] attack.rate=0.025,0.05,0.1,0.15 attack.knows=all_labels defense=gcn_tuned,rege_plus,rege_d,grand,soft_median runs=1
  - dataset=cora,citeseer dataset.splitter=sklearn dataset.split_seed=1234,2021,1309 attack=prbcd attack.threat=evasion attack.rate=0.025,0.05,0.1,0.15 attack.knows=all_labels defense=gcn_tuned,rege_plus,rege_d,grand,soft_median runs=1
