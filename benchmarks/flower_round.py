"""Flower's side of round.py: its FedAvg strategy on its simulation engine, with an actor per core."""

import json
import logging
import sys
import time

import torch
import torch_work
from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp
from flwr.serverapp.strategy import FedAvg
from flwr.simulation import run_simulation

client, server, results = ClientApp(), ServerApp(), {}


@client.train()
def train(message, context):
    work = json.loads(message.content["config"]["work"])
    x, y = torch_work.sub_datasets(work)[context.node_config["partition-id"]]
    network = torch_work.Network(work)
    network.load_state_dict(message.content["arrays"].to_torch_state_dict())
    optimizer = torch.optim.SGD(network.parameters(), lr=work["learning_rate"])
    for inputs, labels in torch_work.batches(x, y, work) * work["epochs"]:
        optimizer.zero_grad()
        network.criterion(network(inputs), labels).backward()
        optimizer.step()
    reply = {"arrays": ArrayRecord(network.state_dict()), "metrics": MetricRecord({"num-examples": len(y)})}
    return Message(RecordDict(reply), reply_to=message)


def run(work, grid):
    network, test, stamps, accuracies = torch_work.Network(work), torch_work.rows(work["data"], "test"), [], []

    def score(number, arrays):
        if number:
            network.load_state_dict(arrays.to_torch_state_dict())
            accuracies.append(network.correct(*test) / len(test[1]))
            stamps.append(time.perf_counter())

    strategy = FedAvg(fraction_evaluate=0.0, min_train_nodes=work["workers"], min_available_nodes=work["workers"])
    start, config = ArrayRecord(network.state_dict()), ConfigRecord({"work": json.dumps(work)})
    strategy.start(grid, start, work["rounds"], train_config=config, evaluate_fn=score)
    return torch_work.measured(stamps, accuracies[-1])


@server.main()
def serve(grid, context):
    results.update({position: run(work, grid) for position, work in enumerate(works) if work["workers"] == workers})


logging.disable(logging.WARNING)
works = torch_work.works()
ray_options = {"address": "local", "num_cpus": int(sys.argv[2]), "include_dashboard": False, "log_to_driver": False}
for workers in sorted({work["workers"] for work in works}):
    options = {"init_args": ray_options, "client_resources": {"num_cpus": 1, "num_gpus": 0}}
    run_simulation(server, client, workers, backend_config=options)
torch_work.report([results[position] for position in range(len(works))])
