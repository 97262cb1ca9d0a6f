# The accuracy that cross-learning gains, in basic-DML and semi-DML, for an SVM and logistic regression. Offline.
kind: dml
repeats: 5
data: {name: digits}
training: {rounds: 1, epochs: 20, batch_size: 8, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}

sweep:
  model: [svm, logistic]
  attacker.count: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20]

cases:
  no defense: {defense: none}
  basic-DML: {defense: cross-learning}
  semi-DML: {defense: cross-learning, server: {budget: 0.4, assumed_compromise: actual}}
