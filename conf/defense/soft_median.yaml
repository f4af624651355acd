label: Soft Median
_target_: rege_bench.defenses.soft_median.SoftMedianGDC
selects: {training: soft_median}
hidden: 64
dropout: 0.5
teleport: {by: dataset.name, citeseer: 0.25, default: 0.15}
neighbours: 64
temperature: 0.5
