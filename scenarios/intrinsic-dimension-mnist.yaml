# ID-E's purifier and ours on MNIST, under FGSM, BIM and an adaptive attack.
kind: intrinsic-dimension
data: {name: mnist}           # from the data folder; downloaded once if it is absent
methods: [auto, published, none, plain, hardened]
model: cnn
attack: {epsilon: 0.15, curve: [0.05, 0.25], rows: 1000, steps: 100, restarts: 3}
