label: REGE+ (ours)
caveat: names its communities by the validation labels, and on PolBlogs its score comes from those alone
caveat_on: [polblogs]
_target_: rege_bench.defenses.rege_plus.REGEPlus
starts: [features, gcn, communities]
rounds: 3
share: 0.75
label_weight: 3.0
hops: 6
restart: 0.15
label_power: 1.0
agreement_power: 0.5
similarity_power: 0.5
view_power: 2.0
rank: 5
neighbours: 10
neighbour_weight: 0.5
noise: 5.0
