title: Rajendran et al., "Unsupervised Unknown Unknown Detection in Active Learning"

experiments:
  fashion-mnist: {scenario: u3dal-fashion-mnist}
quick: {scenario: u3dal, set: {repeats: 2}}

claims:
  - &found
    text: Anomalies found by U3DAL at the paper's loosest thresholds, under random acquisition
    published: "122"
    experiments: [fashion-mnist]
    where: {acquisition: random}
    metric: paper_anomalies_found
    ours: {method: u3dal}
    shown: "{:.0f}"
    not_comparable: The paper uses Mini-ImageNet and ImageNet-A. Ours is Fashion-MNIST, with an anomaly set built like ImageNet-A.
  - <<: *found
    text: U3DAL finds more anomalies than the better of LOF and Isolation Forest, counted as the paper counts
    published: 122 − 33 = +89
    baseline: {method: [lof, isolation-forest]}
    shown: "{:+.0f}"
  - <<: *found
    text: The same for confident errors, at 300 flags each
    published: not reported
    metric: confident_errors_found
    improved: {method: second-opinion}
    baseline: {method: [lof, isolation-forest]}
    shown: "{:+.0f}"
    not_comparable: The paper counts no false alarms, so it never compares at an equal number of flags.
  - <<: *found
    text: Accuracy on the anomalies stays low as the model learns
    published: "0.118"
    metric: anomaly_accuracy
    shown: "{:.3f}"
