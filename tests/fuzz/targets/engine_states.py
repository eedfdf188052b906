"""Saved engine states: every game's own, and with the opponents around it."""

import contextlib
from functools import cache
from unittest import mock

import numpy as np

from envs import native
from envs.errors import SparringError
from envs.registry import make_batch
from envs.sources import open_batch
from tests.fuzz.cases import Case, File, npz_file, safetensors_file
from tests.fuzz.targets import engine_ids

NATIVE = True
SLOTS, STEPS_AFTERWARDS = 2, 6
#: The steps of each sample: from a batch that has not started to games that have ended.
LENGTHS = (None, 3, 40, 200)
SEEDS = np.arange(SLOTS, dtype=np.uint64)


@cache
def batch_for(env, seated):
    if not seated:
        return make_batch(env, SLOTS)
    bare = batch_for(env, False)
    opponent = ",".join(bare.agents[:2]) if bare.spec.seats > 1 else None
    return open_batch(env, SLOTS, skip_forced=True, opponent=opponent)


def play(batch, steps):
    out = batch.buffers
    for step in range(steps):
        batch.reset(out.ended & out.game_over | ~out.acting.any(axis=1) & ~out.ended, SEEDS)
        batch.reset(out.ended)
        batch.step(batch.agent_actions(batch.agents[:2][-(step % 4 > 0)]))
        assert np.isfinite(out.rewards).all() and (out.elapsed >= 0).all()


def samples():
    for env in engine_ids():
        for steps in LENGTHS:
            for seated in (False, True):
                with batch_for.__wrapped__(env, seated) as batch:
                    play(batch, steps or 0)
                    if state := batch.get_state():
                        yield Case({"env": env, "seated": seated}, {"state": unpack(state)})


def unpack(state):
    if not state.startswith(b"PK"):
        return safetensors_file(state)
    file = npz_file(state)
    inner = file.content["inner"]
    inner.content = unpack(inner.content.tobytes())
    return file


class AnyChecksum:
    """Stands in for the checksum of where a replay ends, which only the replay itself gives."""

    __array_ufunc__ = None

    def __ne__(self, other):
        return False


def mend_lengths(file):
    """Gives the last slot the actions that the others leave."""
    if isinstance(file, File) and not isinstance(content := file.content, dict):
        mend_lengths(content)
    elif isinstance(file, File):
        mend_lengths(content.get("inner"))
        with contextlib.suppress(AttributeError, LookupError, OverflowError, TypeError, ValueError):
            lengths = content["lengths"].copy()
            lengths[0] = min(lengths[0], content["actions"].size)
            lengths[-1] = content["actions"].size - int(lengths[0])
            content["lengths"] = lengths


def check(case):
    batch = batch_for(**case.setup)
    with contextlib.ExitStack() as stack:
        if case.sealed:
            mend_lengths(case.files["state"])
            stack.enter_context(mock.patch.object(native, "_checksum", lambda _: AnyChecksum()))
        try:
            batch.set_state(case.files["state"].to_bytes())
        except SparringError:
            return False
    play(batch, STEPS_AFTERWARDS)
    batch.render(0)
    assert batch.get_state()
    return True
