# Robusta on Spambase at a budget of 8/255, with logistic regression.
kind: robusta
repeats: 3
data: {name: spambase}        # from the data folder; downloaded once if it is absent
epsilon: 8/255
model: logistic               # try `--set model=mlp`: a network leans harder on brittle features
