from twinloop.dml.allocators.packing import first_fit
from twinloop.dml.defenses.contract import Defense
from twinloop.dml.round import Request, Round, Verdict


class Undefended(Defense):
    """Worker i trains sub-dataset i, and every result is accepted.

    With nothing to verify, a server that has a budget spends it on learning.
    """

    name = "none"

    def decide(self, round_: Round) -> Verdict:
        learned = first_fit(round_.sub_datasets, round_.terms.sizes, round_.budget)
        others = sorted(set(round_.sub_datasets) - set(learned))
        requests = [Request(own, own, round_.training_seed(own), "first") for own in others]
        updates = round_.train([*requests, *round_.on_server(learned, "learn")])
        return Verdict({update.job.sub_dataset: [update] for update in updates})
