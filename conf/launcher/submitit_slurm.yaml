timeout_min: 240
cpus_per_task: 2
mem_gb: 8
array_parallelism: 64
