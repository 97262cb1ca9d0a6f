# Robusta on 3,119 rows of ISOLET at a budget of 0.1.
kind: robusta
repeats: 3
data: {name: isolet-subset}   # from the data folder; `--set data=isolet` downloads the whole set
epsilon: 0.1
search: {episodes: 16, trials: 600}
