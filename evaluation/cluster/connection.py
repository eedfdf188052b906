"""Makes this process a Ray driver for a while: of a running cluster, or of one that it starts."""

from __future__ import annotations

import contextlib
import logging
import multiprocessing
import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from envs.errors import SparringError, one_line
from envs.extras import require_extra
from evaluation.cluster.addresses import AUTO, LOCAL, check_address
from evaluation.cluster.archive import HOME_VARIABLE, HOMES, remove_abandoned_folders

if TYPE_CHECKING:
    from evaluation.cluster.jobs import Cluster

#: Time limits on opening a connection to the head, and on `ray.init`, which would try for minutes.
REACH_SECONDS, JOIN_SECONDS = 8, 15
#: Ray replaces `127.0.0.1` by the machine's outside address, but not this spelling of it.
LOOPBACK = "[::ffff:127.0.0.1]"
START_ONE = "Start one with `ray start --head`, or use --cluster local."
ALREADY_CONNECTED = (
    'This process is already connected to another Ray cluster. Pass cluster="auto" to use that '
    "one, or call ray.shutdown() first."
)


@contextlib.contextmanager
def open_cluster(address: str, min_cpus: int = 1) -> Iterator[Cluster]:
    """Joins the cluster. `local` starts one, which counts at least `min_cpus` CPUs."""
    address = check_address(address)
    require_extra("ray", "ray", "A cluster")
    with _started_locally(min_cpus) if address == LOCAL else _joined(address):
        from evaluation.cluster.jobs import Cluster

        with contextlib.closing(Cluster()) as cluster:
            yield cluster


def local_environment(inherited: Mapping[str, str], home: str, token: str) -> dict[str, str]:
    """The variables of a local cluster's processes.

    Ray's upper-case variables say who may connect and where things are, such as `RAY_AUTH_MODE` and
    `RAY_REDIS_ADDRESS`, so none is inherited. Its lower-case ones tune it.
    """
    kept = {name: value for name, value in inherited.items() if not _configures_ray(name)}
    return kept | {
        **dict.fromkeys(HOMES, home),
        HOME_VARIABLE: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Off, as on macOS and Windows, Ray listens on loopback and looks for no other address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Other users of this machine can reach loopback.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
    }


def _configures_ray(name: str) -> bool:
    is_setting = name.startswith("RAY_") and (name.isupper() or "auth" in name)
    return is_setting and name != "RAY_TMPDIR"


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    """A script that has called `ray.init` itself keeps its connection, and gives `auto`."""
    if address != AUTO:
        _check_reachable(address)
    import ray

    if ray.is_initialized():
        if address not in (AUTO, ray.get_runtime_context().gcs_address):
            raise SparringError(ALREADY_CONNECTED)
        yield
        return
    names = (process.info["name"] for process in psutil.process_iter(["name"]))
    if not any(name in ("raylet", "raylet.exe") for name in names):
        raise SparringError(
            f"This machine is no node of a Ray cluster. {START_ONE}"
            if address == AUTO
            else f"This machine is no node of the cluster at {address}. Run the command on one "
            f"that is, or join with `ray start --address {address}`."
        )
    with _connected(address, JOIN_SECONDS):
        yield


@contextlib.contextmanager
def _started_locally(min_cpus: int) -> Iterator[None]:
    """A cluster of this machine that listens on loopback and contacts nothing."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        raise SparringError(ALREADY_CONNECTED)
    token = secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="sparring-ray-") as home:
        # Without this file, Ray's head asks the clouds' metadata addresses which one it is on.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
        log, program = Path(home, "head.log"), Path(__file__).with_name("local_head.py")
        cpus = max(min_cpus, psutil.cpu_count() or 1) if min_cpus > 1 else 0
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                [sys.executable, "-P", program, str(cpus)],
                env=local_environment(os.environ, home, token),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                # A signal to the command's whole group would end Ray, and with it the run, unsaved.
                start_new_session=True,
            ) as head,
        ):
            import ray  # noqa: F401 - while the head does the same

            assert head.stdout
            if not (port := head.stdout.readline().strip()).isdigit():
                cause = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
                raise SparringError(
                    f"Ray could not start on this machine ({cause}). Leave out --cluster."
                )
            with _using_token(token), _connected(f"{LOOPBACK}:{int(port)}", None):
                yield
    remove_abandoned_folders()


@contextlib.contextmanager
def _using_token(token: str) -> Iterator[None]:
    """This process connects with that token, and none of the Ray settings that it inherited."""
    inherited = {name: os.environ.pop(name) for name in list(os.environ) if _configures_ray(name)}
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token)
    _forget_credentials()
    try:
        yield
    finally:
        del os.environ["RAY_AUTH_MODE"], os.environ["RAY_AUTH_TOKEN"]
        os.environ.update(inherited)
        _forget_credentials()


def _forget_credentials() -> None:
    """Ray reads the mode and the token once a process, and has no public way to read them again."""
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def _connected(address: str, seconds: float | None) -> Iterator[None]:
    import ray

    connect = partial(ray.init, address, log_to_driver=False, logging_level=logging.CRITICAL)
    try:
        with _keeping_sigterm_handler():
            _call_in_thread(connect, seconds)
    except multiprocessing.TimeoutError:
        raise SparringError(
            f"No Ray cluster at {address} took this process within {seconds} s. Check that the "
            "port is the head's, and that this machine is a node of it and has its token."
        ) from None
    except Exception as error:
        raise SparringError(
            f"Cannot join the Ray cluster at {address} ({one_line(error)}). It needs the same Ray, "
            "the same Python, and the cluster's token in ~/.ray/auth_token."
        ) from error
    try:
        yield
    finally:
        with _keeping_sigterm_handler():
            ray.shutdown()


@contextlib.contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """A run saves on SIGTERM. Ray's C++ replaces that handler, from any thread, and would abort."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _check_reachable(address: str) -> None:
    host, _, port = address.rpartition(":")
    connect = partial(socket.create_connection, (host.strip("[]"), int(port)), REACH_SECONDS)
    try:
        _call_in_thread(connect, REACH_SECONDS).close()  # Looking up a name has no time limit.
    except (OSError, UnicodeError, multiprocessing.TimeoutError) as error:
        raise SparringError(
            f"Cannot reach a Ray cluster at {address} ({one_line(error)}). Check the address and "
            f"any firewall. {START_ONE}"
        ) from None


def _call_in_thread(call: Callable[[], Any], seconds: float | None) -> Any:
    """Unlike an executor's, this pool's thread does not hold up Python's exit if the call hangs."""
    with ThreadPool(1) as thread:
        return thread.apply_async(call).get(seconds)
