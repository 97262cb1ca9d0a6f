# Every attack against every defense, on IID and non-IID data: a heatmap, worst cases and cost. Offline.
kind: dml
repeats: 2
data: {name: digits}
model: logistic
training: {rounds: 15, local_steps: 4, batch_size: 16, learning_rate: 0.5}
workers: {count: 20}
attacker: {count: 4}                    # the most that bulyan can take among 20

sweep:
  workers.partition: [iid, {name: dirichlet, alpha: 0.1}]
  attacker:
    - {count: 0}
    - {attack: label-flip}
    - {attack: feature-noise}
    - {attack: backdoor}
    - {attack: {name: scaling, data: backdoor}}
    - {attack: sign-flip}
    - {attack: gaussian}
    - {attack: {name: alie, z: tuned}}
    - {attack: {name: ipm, epsilon: tuned}}
    - {attack: min-max}
    - {attack: min-sum}
    - {attack: fang}
    - {attack: mimic}
    - {attack: free-rider}
    - {attack: non-finite}
    # These are aimed at the defenses that compare twins.
    - {attack: gaussian, inside_threshold: true}
    - {attack: gaussian, timing: stealth}
    - {attack: label-flip, count: 12}

cases:
  none: {defense: none}
  median: {defense: none, aggregator: median}
  trimmed-mean: {defense: none, aggregator: trimmed-mean}
  nnm + trimmed-mean: {defense: none, aggregator: {name: trimmed-mean, pre: nnm}}
  krum: {defense: none, aggregator: krum}
  multi-krum: {defense: none, aggregator: multi-krum}
  bulyan: {defense: none, aggregator: bulyan}
  geometric-median: {defense: none, aggregator: geometric-median}
  centered-clipping: {defense: none, aggregator: centered-clipping}
  fltrust: {defense: none, aggregator: fltrust}
  dnc: {defense: none, aggregator: dnc}
  cross-learning: {defense: cross-learning}
  traced: {defense: traced}
  traced, budget 0.2: {defense: traced, server.budget: 0.2}
  traced, budget 0.2 + clipping: {defense: traced, server.budget: 0.2, aggregator: centered-clipping}
