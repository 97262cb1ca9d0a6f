# ID-E on seven generated sets of known dimension: four autoencoders, with linear and ReLU activations.
kind: intrinsic-dimension
data: {name: manifold-1, seed: 0}
methods: [auto, linear, published, vanilla, regularized, sparse, variational]

sweep:
  data.name: [manifold-1, manifold-2, manifold-3, manifold-4, manifold-5, manifold-6, manifold-7]
  autoencoder.activation: [linear, relu]
