# ID-E on generated images: the dimension of each of six classes, and the defenses at the poster's budget.
kind: intrinsic-dimension
data: {name: manifold-images, seed: 0}
methods: [auto, linear, published, none, plain, hardened]
per_class: true
attack: {epsilon: 0.005, curve: [0.02, 0.05], rows: 500}
