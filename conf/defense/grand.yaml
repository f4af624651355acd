label: GRAND
_target_: rege_bench.defenses.grand.GRAND
selects: {training: grand}
switches: [heterophilous]
heterophilous: {by: dataset.name, chameleon: true, squirrel: true, actor: true, minesweeper: true, tolokers: true, default: false}
hidden: 32
dropout: {by: dataset.name, citeseer: 0.2, default: 0.5}
input_dropout: {by: dataset.name, citeseer: 0.0, default: 0.5}
node_dropout: 0.5
hops: {by: defense.heterophilous, true: 2, default: {by: dataset.name, citeseer: 2, default: 8}}
samples: {by: dataset.name, citeseer: 2, default: 4}
consistency:
  by: defense.heterophilous
  true: {choose: [0.1, 1.0]}
  default: {by: dataset.name, citeseer: 0.7, default: 1.0}
temperature: {by: dataset.name, citeseer: 0.3, default: 0.5}
shared_mask: true
