# The published schedules, which `benchmark` compares with the fast ones.
grids:
  - dataset=polblogs,citeseer attack=prognn_meta defense=adv_train,prognn defense.schedule=exact runs=3
