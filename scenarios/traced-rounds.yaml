# `traced` over 50 rounds of MNIST and Fashion-MNIST, against attackers that hide.
kind: dml
repeats: 5
data: {name: mnist}
training: {rounds: 50, epochs: 1}
workers: {count: 20}
attacker: {attack: label-flip}
defense: traced
server: {budget: 0.2}

sweep:
  data: [mnist, fashion-mnist]
  attacker.timing: [stealth, intermittent, sleeper]
  attacker.count: [2, 4, 9, 16]
