# Robusta on full MNIST at budgets of 0.1, 0.2 and 0.3.
kind: robusta
repeats: 3
data: {name: mnist}           # from the data folder; downloaded once if it is absent
search: {episodes: 16, trials: 600}

sweep:
  epsilon: [0.1, 0.2, 0.3]
