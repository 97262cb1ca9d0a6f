# Accuracy against attackers for a linear SVM on synthetic data. Offline.
kind: dml
repeats: 5
data: {name: synthetic, rows: 20000, features: 20, classes: 2}
model: svm
training: {rounds: 1, epochs: 3, batch_size: 32, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}

sweep:
  attacker.count: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20]
  defense: [none, cross-learning]
