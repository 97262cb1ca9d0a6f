# The decision-theory slides' experiment, on public phishing URLs with the same 87 features.
kind: decision
repeats: 5

data: {name: phishing, test_share: 0.2}
model: {name: tree, min_leaf: 10}
bootstrap: {members: 100, threshold: 0.5}
losses:
  allow: {legitimate: 0, phishing: 20}
  block: {legitimate: 5, phishing: 1}
