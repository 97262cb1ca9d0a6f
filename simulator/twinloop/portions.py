"""What one command takes on: its slice of the plan, and what that slice needs of the machines."""

import re
from dataclasses import replace

from twinloop.backend import Resources
from twinloop.errors import InputError
from twinloop.layout import lay_out, this_machine
from twinloop.plan import Plan


def sliced(plan: Plan, shard: str | None) -> Plan:
    """The I-th of N stretches of the runs. 0/N stands for N/N, so a job array may count from 0 or from 1.

    Neighboring runs stay together, as they share their data and trainings. The manifest still lists every run.
    """
    if shard is None:
        return plan
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    index, count = map(int, match.groups()) if match else (0, 0)
    if not count or index > count:
        raise InputError(f"--shard takes I/N, with I from 1 to N, such as 2/8; not {shard!r}.")
    first, last = (-(-len(plan.runs) * edge // count) for edge in ((index or count) - 1, index or count))
    manifest = plan.manifest.model_copy(update={"shard": f"{index}/{count}"})
    return replace(plan, runs=plan.runs[first:last], manifest=manifest)


def sized(resources: Resources, plan: Plan) -> Resources:
    """The user's choices with the plan's needs. Raises InputError if they are for this machine, and it is too small."""
    if not plan.runs:
        return resources
    resources = replace(
        resources,
        workers=plan.workers,
        memory=max(run.config.memory(run.dataset) for run in plan.runs),
        memory_advice=plan.runs[0].config.memory_advice,
        gpu=any(getattr(getattr(run.config, "model", None), "uses_gpu", False) for run in plan.runs),
    )
    if not resources.address:
        lay_out(resources, [this_machine()])
    return resources
