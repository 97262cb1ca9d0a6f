title: Son et al., "Exploring Intrinsic Dimension Estimation for Enhanced Machine Learning Security"

experiments:
  vectors: {scenario: intrinsic-dimension-vectors, set: {repeats: 3, methods: [auto, published], autoencoder.activation: linear}}
  autoencoders: {scenario: intrinsic-dimension-vectors}
  images: {scenario: intrinsic-dimension-images, set: {repeats: 3}}
quick: {scenario: intrinsic-dimension-images, set: {attack: {rows: 100, steps: 10, restarts: 1, curve: []}}}

claims:
  - &exact
    text: The knee of a linear autoencoder's error gives the dimension of seven vector sets (the share that is exact)
    published: '"promising"'
    experiments: [vectors]
    metric: exact
    ours: {method: published}
    improved: {method: auto}
    shown: "{:.0%}"
    not_comparable: The poster's data is not public. Ours is generated, and some of it is curved.
  - <<: *exact
    text: The same for six classes of images
    experiments: [images]
  - <<: *exact
    text: Linear activations find the dimension more clearly than ReLU (the gain in the share that is exact; one seed)
    published: observed
    experiments: [autoencoders]
    where: {method: [vanilla, regularized, sparse, variational]}
    ours: {autoencoder.activation: linear}
    improved: null
    baseline: {autoencoder.activation: relu}
    shown: "{:+.0%}"
  - <<: *exact
    text: The vanilla autoencoder is better than the best of the other three (likewise)
    published: observed
    experiments: [autoencoders]
    ours: {method: vanilla}
    improved: null
    baseline: {method: [regularized, sparse, variational]}
    shown: "{:+.0%}"
  - &restored
    <<: *exact
    text: The purifier restores accuracy under FGSM at ε = 0.005 (points gained)
    published: over +40 (from under 20% to over 60%)
    experiments: [images]
    metric: fgsm_accuracy
    ours: {method: plain}
    improved: {method: hardened}
    baseline: {method: none}
    shown: "{:+.1%}"
    not_comparable: The poster's images are not public. On ours, so small a budget does little harm to begin with.
  - <<: *restored
    text: The same under BIM
    published: over +55 (from under 10% to over 65%)
    metric: bim_accuracy
  - <<: *restored
    text: The same under an attack that knows the purifier
    published: not reported
    metric: adaptive_accuracy
    not_comparable: The poster tries no adaptive attack.
