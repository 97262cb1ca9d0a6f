# Accuracy, detection and cost against the number of loops, for both ways of relearning. Offline.
# With attackers placed at random, the loop count matters only when an alarm sends its whole loop back.
kind: dml
repeats: 20
data: {name: digits}
model: logistic
training: {rounds: 1, epochs: 20, batch_size: 8, learning_rate: 0.1}
workers: {count: 20}
attacker: {count: 6, attack: label-flip}
defense: cross-learning

sweep:
  defense.loops: [1, 2, 3, 4, 5, 7, 10]

cases:                        # named variants, crossed with the sweep; each gets a line
  relearn the sub-dataset: {defense.relearn: sub-dataset}
  relearn the loop: {defense.relearn: loop}
  no defense: {defense: none}
