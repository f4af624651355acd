label: Adv-Train
_target_: rege_bench.defenses.adv_train.AdvTrain
selects: {training: adv_train}
switches: [schedule]
schedule: fast
epsilon: 0.05
step_size: 200.0
attack_every: {by: defense.schedule, fast: 4, exact: 1}
attack_steps: {by: defense.schedule, fast: 1, exact: 20}
draws: {by: defense.schedule, fast: 4, exact: 20}
warm_start: {by: defense.schedule, fast: true, exact: false}
