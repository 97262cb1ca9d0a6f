# Semi-DML: accuracy and waste for the four allocators, against the budget and the compromise rate. Offline.
kind: dml
repeats: 20
data: {name: synthetic, rows: 5000, features: 20, classes: 2}
model: logistic
training: {rounds: 1, epochs: 3, batch_size: 32, learning_rate: 0.1}
workers: {count: 20}
attacker: {attack: label-flip}
defense: cross-learning
server: {assumed_compromise: actual}    # give a number to plan with a wrong rate

sweep:
  server.budget: [0.2, 0.4, 0.6, 0.8]   # the share of one round's rows that the server can train
  attacker.probability: [0, 0.1, 0.2, 0.35]
  server.allocator: [learn-only, verify-only, half, ilp]
