import pytest

from tests.cluster.machines import TwoNodes, room, why_no_machines


@pytest.fixture(scope="session")
def make_machine():
    pytest.importorskip("ray", reason="clusters need the ray extra")
    if reason := why_no_machines():
        pytest.skip(reason)
    with room() as make:
        yield make


@pytest.fixture(scope="module")
def nodes(make_machine):
    """Only test_two_nodes.py uses it, and that is one xdist group, so it is started once."""
    started = TwoNodes(make_machine, variables={"SPARRING_WORKER_TIMEOUT": "5"})
    yield started
    started.head.pull_the_plug()
    started.worker.pull_the_plug()
