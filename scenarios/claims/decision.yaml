title: Field et al., "Decision Science for Machine Learning", SAND2022-9199C

experiments:
  phishing: {scenario: decision-phishing}
quick: {scenario: decision, set: {repeats: 2}}

claims:
  - &loss
    text: Mean loss per URL of decision theory with uncertainty
    published: "0.23"
    experiments: [phishing]
    metric: mean_loss
    ours: {method: uncertainty}
    improved: {method: calibrated}
    shown: "{:.2f}"
    not_comparable: The slides' URLs are not public, and under their matrix perfect decisions on balanced data cost 0.50.
  - &cut
    <<: *loss
    text: It loses less than the best of the slides' other three approaches
    published: 43% less (0.23 against 0.40)
    baseline: {method: [traditional, cost-sensitive, expected-loss]}
    lower_is_better: true
    compare: reduction
    shown: "{:.0%}"
    not_comparable: The slides' URLs are not public. Ours are a public set with the same 87 features.
  - <<: *cut
    text: It loses less than taking the most likely class
    published: 93% less (0.23 against 3.10)
    baseline: {method: traditional}
