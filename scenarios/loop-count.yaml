# The best number of loops: the formula beside the simulation. Offline.
kind: dml
repeats: 100
data: {name: synthetic, rows: 2500, features: 20, classes: 2}
model: logistic
training: {rounds: 1, epochs: 3, batch_size: 32, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}
defense: {name: cross-learning, relearn: loop, miss_cost: 20}   # `loops: auto` takes the optimum

sweep:
  defense.loops: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  attacker.probability: [0.1, 0.2]
