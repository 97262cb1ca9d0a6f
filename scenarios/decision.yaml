# The least costly action for each tumor, by six ways of deciding. Offline.
kind: decision
seed: 0
repeats: 5                    # seeds per point; figures show the mean and a 95% interval

data: {name: breast-cancer}   # or your own file: {path: payments.csv, label: status}
model: tree                   # or your own: {name: my.py:load, fitted: true}
# apply: new.csv              # unlabeled rows, which are written back with an action each

# With no losses, the paper's apply: allowing the rarest class costs 20, blocking it 1, and blocking another 5.
# losses:
#   discharge: {benign: 0, malignant: 20}     # a loss may also be the name of a column
#   operate: {benign: 5, malignant: 1}
#   review: 2
# defer: {above: 0.45, action: review}
