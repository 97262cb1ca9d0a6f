from twinloop.dml.defenses.contract import Defense
from twinloop.dml.round import Request, Round, Verdict


class Undefended(Defense):
    """Worker i trains sub-dataset i, and every result is accepted."""

    name = "none"

    def decide(self, round_: Round) -> Verdict:
        updates = round_.train(Request(own, own, round_.training_seed(own), "first") for own in range(round_.count))
        return Verdict({update.job.sub_dataset: [update] for update in updates if update.vector is not None})
