title: Akilan et al., "Approach for Test Input Optimisation and Prioritization", on MLPrior

experiments:
  adult: {scenario: mlprior-adult, set: {sweep.variant: [natural], methods: &methods [cross-fitted, mlprior, deepgini, random]}}
  bank: {scenario: mlprior-bank, set: {sweep.variant: [natural], methods: *methods}}
  noisy: {scenario: mlprior-adult, set: {sweep.variant: [noisy], methods: *methods}}
  fairness: {scenario: mlprior-adult, set: {sweep.variant: [{name: fairness, column: sex}], methods: *methods}}
quick: {scenario: mlprior, set: {repeats: 2, sweep.model: [tree, logistic], methods: *methods}}

claims:
  - &apfd
    text: MLPrior's APFD on Adult, over five targets
    published: "0.819"          # the mean of the authors' result files
    experiments: [adult]
    metric: apfd
    ours: {method: mlprior}
    improved: {method: cross-fitted}
    at_least: 0.799             # within 0.02
  - <<: *apfd
    text: MLPrior's APFD on Bank, over five targets
    published: "0.872"
    experiments: [bank]
    not_comparable: The authors' file repeats 4,521 rows across the split. Ours is the clean one.
  - &gain
    <<: *apfd
    text: On natural data MLPrior beats ranking by confidence (Adult and Bank)
    published: +14.74%
    experiments: [adult, bank]
    baseline: {method: deepgini}
    compare: gain
    shown: "{:+.1%}"
    not_comparable: The paper averages over its own files, two of which leak rows across the split.
  - <<: *gain
    text: On natural data MLPrior beats a random order (Adult and Bank)
    published: +66.93%
    baseline: {method: random}
  - <<: *gain
    text: On mixed noisy data MLPrior beats ranking by confidence (Adult)
    published: +18.55%
    experiments: [noisy]
  - <<: *gain
    text: On fairness data MLPrior beats ranking by confidence (Adult)
    published: +15.34%
    experiments: [fairness]
