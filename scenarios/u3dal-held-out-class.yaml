# U3DAL on Fashion-MNIST where the anomalies are a class that the model never sees.
kind: u3dal
seed: 0
repeats: 3

data: {name: fashion-mnist}
model: mlp
stream: {initial: 1000, budget: 3000, checkpoints: 3}
flag_rate: 0.03               # 300 of the 10,000 test images
anomalies: held-out-class     # the last class, ankle boots; name others in `classes`

sweep:
  acquisition: [random, uncertainty, diversity, both]
