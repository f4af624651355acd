# One worker a core. joblib gives each worker its share of the threads.
n_jobs: -1
batch_size: 1
