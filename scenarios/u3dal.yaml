# Flag a stream learner's confident mistakes on digits: U3DAL, outlier detectors and a second opinion. Offline.
kind: u3dal
seed: 0
repeats: 3                    # seeds per point; figures show the mean and a 95% interval

# Your own: {path: churn.csv, label: churned}, or {path: photos} with a folder per class.
data: {name: digits, test_share: 0.6}
model: mlp                    # or cnn, forest, xgboost, {name: my.py:load, fitted: true}...
thresholds: {uncertainty: 0.5}  # a prediction is confident if its entropy over log K is below this
flag_rate: 0.03               # the share of the stream that each method may flag
anomalies: independent        # or held-out-class, or {name: own, path: hard-cases}

sweep:
  acquisition: [random, uncertainty, diversity, both]
