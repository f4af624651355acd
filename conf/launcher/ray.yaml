# A Ray on this machine. For a cluster: hydra.launcher.ray.init.address=auto
ray:
  init:
    address: local
    include_dashboard: false
  remote:
    num_cpus: 1
