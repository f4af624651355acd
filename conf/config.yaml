defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# The task selects the attack and the defense, and the defense its model and training.
# The command line wins over every selection.
selects:
  task: node_classification
  dataset: synthetic
  logger: wandb

runs: {by: task.name, embed: 1, predict: 1, radii: 1, default: 10}
seed: 0
results_dir: results
device: auto
rerun: false
keep_earlier_code: false
dry_run: false

hydra:
  output_subdir: null
