# Accuracy against attackers for logistic regression on full MNIST.
kind: dml
repeats: 5
data: {name: mnist}           # from the data folder; downloaded once if it is absent
model: logistic
training: {rounds: 1, epochs: 3, batch_size: 32, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}

sweep:
  attacker.count: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20]
  defense: [none, cross-learning]
