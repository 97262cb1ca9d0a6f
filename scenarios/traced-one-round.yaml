# `traced` over one round of MNIST and Fashion-MNIST, against attackers that always lie.
kind: dml
repeats: 5
data: {name: mnist}
workers: {count: 20}
attacker: {attack: label-flip}
defense: traced

sweep:
  data: [mnist, fashion-mnist]
  server.budget: [0, 0.1]
  attacker.collude: [true, false]
  attacker.count: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18]
