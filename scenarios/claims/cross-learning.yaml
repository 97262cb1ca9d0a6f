title: Akilan et al., "Approach for Test Input Optimisation and Prioritization", on cross-learning

experiments:
  svm: {scenario: semi-dml-gain, set: {model: svm, data: synthetic, training: {epochs: 3, batch_size: 32}, cases.traced: &traced {defense: traced, server.budget: 0.1}}}
  logistic: {scenario: semi-dml-gain, set: {model: logistic, data: mnist, training: {epochs: 3, batch_size: 32}, cases.traced: *traced}}
  waste: {scenario: semi-dml}
quick: {scenario: semi-dml-gain, set: {repeats: 2, cases.traced: *traced}}

claims:
  - &gain
    text: Basic-DML raises an SVM's accuracy (the largest gain over the attacker counts; improved is traced with a budget of 0.1)
    published: up to 20%
    experiments: [svm]
    metric: accuracy
    ours: {case: basic-DML}
    improved: {case: traced}
    baseline: {case: no defense}
    up_to: attacker.count
    shown: "{:+.1%}"
    not_comparable: The paper gives neither its attack nor its synthetic data, nor whether the gain is in points. Ours is.
  - <<: *gain
    text: Basic-DML raises the accuracy of logistic regression on MNIST (likewise)
    published: up to 60%
    experiments: [logistic]
    not_comparable: The paper gives neither its attack nor its training settings, nor whether the gain is in points. Ours is.
  - &waste
    text: Optimal allocation wastes less than only learning (over all budgets and compromise rates)
    published: 20% to 100%
    experiments: [waste]
    metric: wasted_rows
    ours: {server.allocator: ilp}
    baseline: {server.allocator: learn-only}
    compare: reduction
    shown: "{:.0%}"
    not_comparable: The paper defines neither waste nor its allocation. Both are ours.
  - <<: *waste
    text: Optimal allocation wastes less than only verifying (likewise)
    baseline: {server.allocator: verify-only}
