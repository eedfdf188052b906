"""The native batch: buffers, threads, saved states and bad arguments."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from envs.checks import MAX_THREADS
from envs.errors import SparringError
from envs.registry import make_batch
from envs.spec import unpack_masks

ENV = "slay/Combat-v2"
STORED_STATE = Path(__file__).parent / "fixtures" / "native_state_v1.safetensors"


def started(slots=40, **options):
    batch = make_batch(ENV, slots, **options)
    batch.reset(seeds=np.arange(slots))
    return batch


def advance(batch, steps, agent="random"):
    for _ in range(steps):
        batch.reset(batch.buffers.ended)
        batch.step(batch.agent_actions(agent))
    return batch


def contents(batch, slots=slice(None)):
    return {name: array[slots].tobytes() for name, array in batch.buffers.arrays().items()}


def test_results_depend_on_neither_the_threads_nor_the_other_slots():
    alone = contents(advance(started(100), 200))
    assert contents(advance(started(100, threads=3), 200)) == alone
    assert contents(advance(started(130, threads=2), 200), slice(100)) == alone


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda masks: masks[:-1], "has shape"),
        (lambda masks: masks.astype(np.int8), "has type int8"),
        (lambda masks: np.repeat(masks, 2, axis=0)[::2], "not contiguous"),
        (lambda masks: np.frombuffer(masks.tobytes(), np.uint8).reshape(masks.shape), "read-only"),
        (lambda masks: masks.tolist(), "is a list"),
    ],
)
def test_a_wrong_buffer_is_refused_by_python_and_by_the_engine(spoil, message):
    batch = started()
    wrong = replace(batch.buffers, masks=spoil(batch.buffers.masks))
    with pytest.raises(SparringError, match=f"masks .*{message}"):
        batch.use_buffers(wrong)
    with pytest.raises(ValueError, match="masks"):
        batch._core.write_to(wrong.arrays())
    assert contents(advance(batch, 3)) == contents(advance(started(), 3))


@pytest.mark.parametrize(
    ("action", "message"),
    [(1168, "illegal"), (1169, "out of range"), (-1, "out of range"), (65536 + 80, "out of range")],
)
def test_a_bad_action_raises_before_any_slot_moves(action, message):
    batch = started()
    before, actions = batch.get_state(), np.full(40, 80)
    actions[-1] = action
    batch.buffers.masks[...] = 255  # The engine keeps a mask of its own.
    with pytest.raises(SparringError, match=f"{message} in slot 39"):
        batch.step(actions)
    batch.buffers.masks[...] = started().buffers.masks
    assert batch.get_state() == before


def test_python_and_the_engine_have_one_limit_on_threads():
    core, (_, *rest) = type(started(1)._core), started(1)._arguments
    with pytest.raises(SparringError, match=f"from 1 to {MAX_THREADS}\\."):
        started(threads=MAX_THREADS + 1)
    with pytest.raises(ValueError, match=f"from 1 to {MAX_THREADS}\\."):
        core(1, MAX_THREADS + 1, *rest)


def test_forced_moves_are_played_and_counted():
    batch, elapsed = started(skip_forced=True), []
    for _ in range(100):
        advance(batch, 1, "heuristic")
        legal = unpack_masks(batch.buffers.masks, 1169).sum(-1)
        assert (legal[batch.buffers.acting] > 1).all()
        elapsed += batch.buffers.elapsed.tolist()
    assert min(elapsed) == 1 < max(elapsed)


def test_python_threads_may_share_a_batch():
    batch = started(64, threads=2)

    def work(half):
        where = np.arange(64) % 2 == half
        for _ in range(100):
            batch.reset(batch.buffers.ended & where)
            batch.step(batch.agent_actions("random", where), where)

    threads = [threading.Thread(target=work, args=(half,)) for half in (0, 1)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert contents(batch) == contents(advance(started(64), 100))


@given(st.integers(0, 150), st.booleans(), st.sampled_from(["random", "heuristic"]))
def test_a_restored_batch_carries_on_exactly(steps, skip_forced, agent):
    batch = advance(started(8, skip_forced=skip_forced), steps, agent)
    twin = make_batch(ENV, 8, skip_forced=skip_forced)
    twin.set_state(batch.get_state())
    assert contents(twin) == contents(batch)
    assert contents(advance(twin, 80)) == contents(advance(batch, 80))


@given(st.data())
def test_a_damaged_state_is_refused_or_is_a_real_game(data):
    batch = advance(started(2), 30)
    state, before = bytearray(batch.get_state()), contents(batch)
    state[data.draw(st.integers(0, len(state) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        batch.set_state(bytes(state))
    except SparringError:
        assert contents(batch) == before
    else:
        assert contents(batch)["masks"] == before["masks"]


def test_a_state_of_other_options_sizes_or_versions_is_refused():
    state = advance(started(4), 10).get_state()
    with pytest.raises(SparringError, match="other options"):
        started(4, ascension=20).set_state(state)
    with pytest.raises(SparringError, match="4 envs, not 5"):
        started(5).set_state(state)
    newer = safetensors.numpy.load(state) | {"version": np.array([2], np.uint32)}
    with pytest.raises(SparringError, match="format version 2"):
        started(4).set_state(safetensors.numpy.save(newer))


def test_a_state_stored_in_format_version_1_still_opens():
    # The state holds its last rewards, which were paid at these weights.
    options = {"fight": {"encounter": "Hexaghost"}, "reward": {"damage": 0.5, "hp": 0.03}}
    batch = make_batch(ENV, 2, **options)
    batch.set_state(STORED_STATE.read_bytes())
    assert contents(batch) == contents(advance(started(2, **options), 9))
