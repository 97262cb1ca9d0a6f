from pathlib import Path

from twinloop.examples.backdoor import compare


def test_the_methods_work_on_what_the_simulation_trained():
    none, traced = compare(Path("out"), backend="inline").itertuples()
    assert none.backdoor_success > 0.5 > 0.1 > traced.backdoor_success
    assert none.errors > 1.5 * traced.errors
    assert min(none.apfd, traced.apfd) > 0.8
    assert traced.mean_loss < none.mean_loss < 1
