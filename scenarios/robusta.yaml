# Choose the pixels of digits that keep a network accurate under PGD, beside the baselines. Offline.
kind: robusta
seed: 0
repeats: 3                    # seeds per point; figures show the mean and a 95% interval

data: {name: digits}          # or your own: {path: churn.csv, label: churned}, or a folder of images
epsilon: 0.15                 # the attacker's budget, as a share of each feature's range
attack: {name: pgd, steps: 20}
model: mlp                    # or logistic
adversarial_weight: 0.5       # how much the search values adversarial over benign accuracy
search:
  episodes: 12                # of the Q-learning agent
  trials: 240                 # subsets that `refined` tries after it
  white_box_weight: 0.25      # for `refined`; 1 if the attacker has the final model
# max_features: 20
# methods: [refined, robusta, lasso, constant]
