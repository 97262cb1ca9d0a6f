# MLPrior's experiment on Adult: five targets, on natural, noisy and fairness data.
kind: mlprior
repeats: 3

data: {name: adult, test_share: 0.3}
encoding: codes               # as published: unscaled numbers, and a whole number for each category

sweep:
  variant:
    - natural
    - noisy
    - {name: fairness, column: sex}
  model:
    - tree
    - knn
    - {name: logistic, iterations: 100}
    - naive-bayes
    - {name: xgboost, trees: 5}
