# The U3DAL paper's Tables 1 to 5 on 20,000 CIFAR-10 images, with an anomaly set built like ImageNet-A.
kind: u3dal
seed: 0
repeats: 3

data: {name: cifar10-jpeg}
model: mlp
stream: {initial: 1000, budget: 3000, checkpoints: 3}
flag_rate: 0.03               # 300 of the 10,000 test images
anomalies: independent

sweep:
  acquisition: [random, uncertainty, diversity, both]
