# ID-E: the intrinsic dimension of small digits, and purifiers under attack.
kind: intrinsic-dimension
data: {name: digits}          # or {path: table.csv}, or a folder of images; without classes, only estimation runs
per_class: false              # true: also an estimate for each class

# Estimators: auto (ours), linear, published, and the networks vanilla, regularized, sparse, variational.
# Defenses: none, plain (as published), hardened (ours).
methods: all
autoencoder: {activation: silu, restarts: 1}

attack:
  epsilon: 0.1                # as a share of the range of the pixels, or of each column
  steps: 100                  # of the adaptive attack, which knows the purifier
  restarts: 3
