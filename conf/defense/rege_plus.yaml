label: REGE+ (ours)
caveat: learns from the validation labels too on a graph without features, such as PolBlogs
caveat_on: [polblogs]
_target_: rege_bench.defenses.rege_plus.REGEPlus
rounds: 3
first_penalty: 0.5
penalty: 1.5
hops: 10
restart: 0.12
label_weight: 2.0
label_power: 1.0
agreement_power: 1.0
own_sharpness: 2.0
sharpness: 2.0
balancing_steps: 6
most_features: 5000
rank: 64
