noise:
  by: defense.recipe
  code: {by: dataset.name, citeseer: 10.0, cora: 5.0, cora_ml: 5.0, default: 1.0}
  text: 1.0
radii:
  _target_: rege_bench.uncertainty.model_radii.ModelRadii
  teacher_relu: {by: defense.recipe, code: false, text: true}
  teacher_epochs: {by: defense.recipe, code: 4000, text: 200}
  teacher_lr: {by: defense.recipe, code: 5.0e-4, text: 0.01}
  teacher_decay: {by: defense.recipe, code: 0.0, text: 5.0e-4}
  layers: {by: defense.recipe, code: 2, text: 3}
  width: 1024
  dropout: 0.5
  lr: 1.0e-3
  batch_size: 128
  max_batches: 4000
  patience: 4
  alpha: 0.05
  per_dimension: {by: defense.recipe, code: false, text: true}
  rescale: {by: defense.recipe, code: true, text: false}
  seed: 0
