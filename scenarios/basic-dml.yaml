# Accuracy against attackers on digits, with and without cross-learning. Offline.
kind: dml
seed: 0
repeats: 5                    # seeds per point; figures show the mean and a 95% interval

data: {name: digits}          # or your own file: {path: churn.csv, label: churned}
model: logistic               # `twinloop list` shows the choices for this and the keys below
training: {rounds: 1, epochs: 20, batch_size: 8, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}

sweep:                        # the grid of any dotted keys
  attacker.count: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20]
  defense: [none, cross-learning]
