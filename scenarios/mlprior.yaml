# Rank rows by how likely five classifiers are to get them wrong, on digits. Offline.
kind: mlprior
seed: 0
repeats: 3                    # seeds per point; figures show the mean and a 95% interval

data: {name: digits, test_share: 0.3}   # or your own file: {path: churn.csv, label: churned}
# apply: new.csv              # unlabeled rows, which are written back ranked
# methods: [cross-fitted, mlprior, deepgini, random]

sweep:                        # for your own model, replace the sweep by: model: {name: my.py:load, fitted: true}
  model: [tree, knn, logistic, naive-bayes, {name: xgboost, trees: 5}, forest]
