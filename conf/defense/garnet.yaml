label: GARNET
_target_: rege_bench.defenses.garnet.GARNET
selects: {training: garnet}
heterophilous: {by: dataset.name, chameleon: true, squirrel: true, actor: true, minesweeper: true, tolokers: true, default: false}
rank: 50
neighbours:
  by: defense.heterophilous
  true: 50
  default: {by: dataset.name, pubmed: 50, citeseer: {choose: [10, 30, 70]}, default: 30}
threshold: 3.0e-4
use_features:
  by: defense.heterophilous
  true: false
  default: {by: dataset.name, polblogs: false, citeseer: true, default: {choose: [true, false]}}
hidden: 64
dropout: {by: defense.heterophilous, true: 0.4, default: {by: dataset.name, pubmed: 0.9, default: 0.5}}
