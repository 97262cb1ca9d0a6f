# MLPrior's experiment on Bank: five targets, on natural, noisy and fairness data.
kind: mlprior
repeats: 3

data: {name: bank, test_share: 0.3}
encoding: codes               # as published: unscaled numbers, and a whole number for each category
mutants: {weight_factor: 3}

sweep:
  variant:
    - natural
    - noisy
    - {name: fairness, column: age, groups: [[18, 29], [30, 59]], share: 1}
  model:
    - tree
    - knn
    - {name: logistic, iterations: 100}
    - naive-bayes
    - {name: xgboost, trees: 5}
