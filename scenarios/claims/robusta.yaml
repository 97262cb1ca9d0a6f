title: 'Wang et al., "Robusta: Robust AutoML for Feature Selection via Reinforcement Learning"'

experiments:
  spambase: {scenario: robusta-spambase}
  isolet: {scenario: robusta-isolet, set: {methods: &methods [refined, robusta, lasso, concrete]}}
  mnist: {scenario: robusta-mnist, set: {methods: *methods}}
quick: {scenario: robusta, set: {repeats: 2, methods: *methods}}

claims:
  - &mean
    text: The mean of benign and adversarial accuracy on Spambase, at ε = 8/255
    published: "0.7265"
    experiments: [spambase]
    metric: mean_accuracy
    ours: {method: robusta}
    improved: {method: refined}
    at_least: 0.7265
  - {<<: *mean, text: "The same on MNIST, at ε = 0.1", published: "0.895", experiments: [mnist], where: {epsilon: 0.1}, at_least: 0.895}
  - {<<: *mean, text: "The same on MNIST, at ε = 0.2", published: "0.703", experiments: [mnist], where: {epsilon: 0.2}, at_least: 0.703}
  - {<<: *mean, text: "The same on MNIST, at ε = 0.3", published: "0.569", experiments: [mnist], where: {epsilon: 0.3}, at_least: 0.569}
  - <<: *mean
    text: The same on ISOLET, at ε = 0.1
    published: "0.650"
    experiments: [isolet]
    not_comparable: Ours is a subset, 3,119 of the 7,797 rows.
  - <<: *mean
    text: The same on CIFAR, at ε = 8/255
    published: "0.638"
    experiments: []
    not_comparable: The paper uses deep features that it does not describe.
  - &ahead
    <<: *mean
    text: Robusta is ahead of the better of LASSO and the concrete autoencoder on Spambase
    published: "+0.049"
    baseline: {method: [lasso, concrete]}
    shown: "{:+.3f}"
    at_least: 0
  - {<<: *ahead, text: "The same on MNIST, over the three budgets", published: "+0.032", experiments: [mnist]}
