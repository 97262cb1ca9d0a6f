"""ByzFL's side of round.py and sweep.py: the FedAvg loop of its benchmark, on batches that are already in memory."""

import sys
import time
from types import ModuleType

import torch
import torch_work

# Its own benchmark loads torchvision and seaborn, which are not needed here and would count against it.
sys.modules["byzfl.benchmark"] = ModuleType("benchmark")

from byzfl import Client, Server  # noqa: E402
from byzfl.fed_framework import models  # noqa: E402


class Batches(torch.utils.data.DataLoader):
    """ByzFL insists on a DataLoader, whose collating would take longer than the training."""

    def __iter__(self):
        return iter(self.dataset)


def run(work):
    models.Network = lambda: torch_work.Network(work)
    common = {"model_name": "Network", "device": "cpu", "optimizer_name": "SGD", "weight_decay": 0.0}
    common |= {"learning_rate": work["learning_rate"], "milestones": [], "learning_rate_decay": 1.0}
    average = {"aggregator_info": {"name": "Average", "parameters": {}}, "pre_agg_list": []}
    server = Server({**common, **average, "test_loader": Batches([])})
    common |= {"loss_name": "CrossEntropyLoss", "LabelFlipping": False, "nb_labels": work["classes"], "momentum": 0.0}
    loaders = [Batches(torch_work.batches(x, y, work)) for x, y in torch_work.sub_datasets(work)]
    clients = [Client({**common, "training_dataloader": one, "store_per_client_metrics": False}) for one in loaders]
    test, stamps = torch_work.rows(work["data"], "test"), []
    for _ in range(work["rounds"]):
        for client in clients:
            client.criterion = client.model.criterion
            client.set_model_state(server.get_dict_parameters())
            client.compute_model_update(work["epochs"] * len(client.training_dataloader.dataset))
        server.update_model_with_weights([client.get_flat_parameters() for client in clients])
        accuracy = server.model.correct(*test) / len(test[1])
        stamps.append(time.perf_counter())
    return torch_work.measured(stamps, accuracy)


torch_work.report([run(work) for work in torch_work.works()])
