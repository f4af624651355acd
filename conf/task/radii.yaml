_target_: rege_bench.tasks.radii.Radii
