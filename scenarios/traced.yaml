# Our defense beside the published one: accuracy and cost against attackers. Offline.
kind: dml
repeats: 5
data: {name: digits}
model: logistic
training: {rounds: 1, epochs: 20, batch_size: 8, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}          # also try timing: stealth, with more rounds

sweep:
  attacker.count: [0, 2, 4, 6, 8, 9, 10, 12, 14, 16, 18, 20]

cases:
  none: {defense: none}
  cross-learning: {defense: cross-learning}
  cross-learning, budget 0.1: {defense: cross-learning, server.budget: 0.1}
  traced: {defense: traced}
  traced, budget 0.1: {defense: traced, server.budget: 0.1}
