"""Work spread over a Ray cluster, whose nodes share no files. Only `open_cluster` imports Ray.

with open_cluster("10.0.0.1:6379") as cluster:
    work = cluster.share(partial(play, "runs/a", "slay/Combat-v2", 500))
    jobs = [cluster.submit(work, seed=seed) for seed in range(8)]
    results = [result_of(job) for job in as_finished(jobs)]
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, overload

from envs.extras import require_extra
from evaluation.cluster.addresses import LOCAL, check_address

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from evaluation.cluster.jobs import Cluster


@overload
def open_cluster(address: str, least_cpus: int = 1) -> AbstractContextManager[Cluster]: ...
@overload
def open_cluster(address: None, least_cpus: int = 1) -> AbstractContextManager[None]: ...
def open_cluster(
    address: str | None, least_cpus: int = 1
) -> AbstractContextManager[Cluster | None]:
    """Joins the cluster and checks every node's Sparring. With no address, there is no cluster.

    `local` starts one on this machine, which counts its cores or `least_cpus`, whichever is more.
    """
    return nullcontext() if address is None else _opened(address, least_cpus)


@contextmanager
def _opened(address: str, least_cpus: int) -> Iterator[Cluster]:
    address = check_address(address)
    require_extra("ray", "ray", "A cluster")
    from evaluation.cluster.connection import joined, started_locally

    with started_locally(least_cpus) if address == LOCAL else joined(address):
        from evaluation.cluster.jobs import Cluster

        with Cluster(address) as cluster:
            yield cluster
