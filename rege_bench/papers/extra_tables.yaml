# The tables that the papers lack. Each is a comparison, as the command `compare` makes them.
#
# A grid holds overrides, and a list gives each of its values in turn. A grid without a `defense`
# gets every method that has most of the table's cells, and every method of the user's that has one.

graphs: &graphs [cora, citeseer, cora_ml, polblogs]

# These, and the user's own methods, are tested against all others over the columns of REGE's tables.
tested: [rege_d, rege_plus]

# The methods that tell the two readings of MinMax apart.
minmax_readings: [gcn, graph_reshape, rege_d]

# Mujkanovic et al.'s protocol. `floors` are the accuracies of their MLP.
envelope:
  floors: {cora: 0.65, citeseer: 0.67}
  splits: [1234, 2021, 1309, 4242, 1998]
  rates: [0.025, 0.05, 0.1, 0.15]
  scenarios:
    poisoning: {attack: adaptive, attack.knows: all_labels, attack.tries: [meta_pgd, predictor, training]}
    evasion: {attack: prbcd, attack.knows: all_labels, attack.threat: evasion}

tables:
  # Its rows are sorted by the first four columns. The README quotes the top and two controls.
  leaderboard: &leaderboard
    caption: Accuracy in the worst case, under adaptive poisoning at 10%, and on the clean graphs.
    sorted_by: 4
    enough_runs: 3
    note: GCN-Jaccard and STRG need features, which PolBlogs lacks.
    grids:
      - {heading: "{dataset} worst", dataset: *graphs, attack: adaptive, attack.rate: 0.1,
         attack.knows: all_labels}
      - {heading: "{dataset} clean", dataset: *graphs, attack: none}

  leaderboard_top: {<<: *leaderboard, top: 6, always: [gcn, gcn_on_validation]}

  targeted:
    caption: Accuracy on the targets of Nettack.
    grids:
      - {heading: "{dataset} clean", dataset: [cora, citeseer], attack: prognn_nettack, attack.per_target: 0}
      - {heading: "{dataset}, Pro-GNN's", dataset: [cora, citeseer], attack: prognn_nettack}
      - {heading: "{dataset}, ours", dataset: [cora, citeseer], attack: nettack}

  noise:
    caption: Accuracy with 30% of the training labels, or of the nodes' features, replaced.
    grids:
      - {dataset: [cora, citeseer], attack: [label_noise, feature_noise], attack.rate: 0.3}

  benchmark_10:
    caption: Accuracy on Pro-GNN's Metattack graphs at 10%.
    grids: [{dataset: *graphs, attack: prognn_meta, attack.rate: 0.1}]

  benchmark_clean:
    caption: Accuracy on the clean graphs.
    grids: [{dataset: *graphs, attack: none}]

  benchmark_25:
    caption: Accuracy on Pro-GNN's Metattack graphs at 25%.
    grids: [{dataset: *graphs, attack: prognn_meta, attack.rate: 0.25}]

  schedules:
    caption: Fast and published schedules on Pro-GNN's Metattack graphs at 10%.
    grids:
      - {dataset: [cora, citeseer, polblogs], attack: prognn_meta, attack.rate: 0.1,
         defense: [prognn, adv_train], defense.schedule: [null, exact]}

  controls:
    caption: "REGE's controls: accuracy under Meta at 10%."
    rows: [defense]
    grids:
      - &rege {dataset: *graphs, attack: meta, attack.rate: 0.1, defense: rege_d}
      - {<<: *rege, defense.noise: 0}
      - {<<: *rege, defense.shuffle_radii: true}
      - {<<: *rege, defense.recipe: text}

  splits:
    caption: Accuracy on Cora under Meta at 10%, on five splits with an attack each.
    columns: [dataset.split_seed]
    grids: [{dataset: cora, attack: meta, attack.rate: 0.1, dataset.split_seed: [1, 2, 3, 4, 5]}]

  gae_plus:
    caption: Link prediction with our autoencoder, in percent.
    percent: true
    grids:
      - {task: link_prediction, dataset: [cora, citeseer, pubmed], metric: [auc, ap],
         defense: [gae/standard, gae/adv_l2, gae_plus/standard, gae_plus/adv_l2]}

  attacks:
    caption: Accuracy of a retrained GCN on each largest component.
    rows: [attack, attack.rate]
    grids:
      - {attack: none, dataset: *graphs, defense: gcn}
      - {attack: [random, dice, minmax, meta, grad, prbcd, meta_margin, meta_pgd], attack.rate: 0.1,
         dataset: *graphs, defense: gcn}

  radius_rules:
    caption: AT-L2-GAE under both L2 radius rules, in percent.
    percent: true
    grids:
      - {task: link_prediction, dataset: [cora, citeseer], defense: gae/adv_l2, metric: auc,
         training.radius_rule: [paper, code]}
      - {task: clustering, dataset: [cora, citeseer], defense: gae/adv_l2, metric: accuracy,
         training.radius_rule: [paper, code]}

  robustness:
    caption: Accuracy on {dataset} under every attack at 10%.
    for_each_dataset: *graphs
    worst: true
    note: >-
      P: poisoning, transferred from a surrogate. AP: adaptive poisoning, which knows the defenses.
      TE: evasion, transferred from a GCN. AE: evasion aimed at the row's own predictor. The MLP is
      the floor.
    grids:
      - {attack: none}
      - {heading: "P: MinMax", attack: minmax, attack.rate: 0.1}
      - {heading: "P: Meta", attack: meta, attack.rate: 0.1}
      - {heading: "P: GraD", attack: grad, attack.rate: 0.1}
      - {heading: "P: PR-BCD", attack: prbcd, attack.rate: 0.1}
      - {heading: "AP: Meta, sparing", attack: meta, attack.rate: 0.1, attack.spare_training_nodes: true}
      - {heading: "AP: self-training", attack: self_training, attack.rate: 0.1}
      - {heading: "TE: PR-BCD", attack: prbcd, attack.rate: 0.1, attack.threat: transfer}
      - {heading: "AE: PR-BCD", attack: prbcd, attack.rate: 0.1, attack.threat: evasion}
