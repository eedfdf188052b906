"""The masks, against the engine's verdict on every action."""

from itertools import starmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.registry import make_batch
from envs.royale import ENV_ID, card_names, decode_observation
from envs.spec import OBSERVATION, unpack_masks
from tests.envs.royale.engines import TILE, staged

ACTIONS, TILES = 2305, 576
MAX_BATTLES = 20
#: By seat: what the engine is given for each action after the first, as the manual numbers them.
COMMANDS = [
    [
        (seat, slot, int(abs(18 * seat - x - 0.5) * TILE), int(abs(32 * seat - y - 0.5) * TILE))
        for slot in range(4)
        for y in range(32)
        for x in range(18)
    ]
    for seat in range(2)
]
BUILDERS = "Cannon,Tesla,Tombstone,Goblin Drill,Miner,Mirror,Rage,Cannon Cart"


def exact_mask(batch, seat):
    """The seat's mask, once the engine has agreed with all of it."""
    mask = unpack_masks(batch.buffers.masks[0, seat], ACTIONS)
    reasons = bytes(starmap(batch.engine_in(0).check_deploy, COMMANDS[seat]))
    assert mask[0] and np.array_equal(mask[1:], np.frombuffer(reasons, np.uint8) == 0)
    return mask


def play_checking(seed, share, **options):
    """Checks a share of a battle's positions, and returns the cards that it saw be playable."""
    rng, seen = np.random.default_rng(seed), set()
    batch = make_batch(ENV_ID, 1, **options)
    batch.reset(seeds=np.array([seed]))
    engine, saving_for = batch.engine_in(0), [0, 0]
    while not batch.buffers.ended[0]:
        actions = np.zeros((1, 2), np.int64)
        for seat in range(2):
            mask = unpack_masks(batch.buffers.masks[0, seat], ACTIONS)
            playable = np.flatnonzero(mask[1:].reshape(4, TILES).any(axis=1))
            # Each play is of a slot that was picked beforehand, or no costly card would be played.
            plays = saving_for[seat] in playable or (len(playable) and rng.random() < 0.03)
            if plays or rng.random() < share:
                exact_mask(batch, seat)
                view = decode_observation(batch.buffers.observations[OBSERVATION][0, seat])
                seen |= {view.hand[slot] for slot in playable}
                if len(forbidden := np.flatnonzero(~mask)):
                    assert engine.step([COMMANDS[seat][rng.choice(forbidden) - 1]], 0)[0][1] != 0
            if plays:
                slot = saving_for[seat] if saving_for[seat] in playable else playable[0]
                tiles = np.flatnonzero(mask[1:].reshape(4, TILES)[slot])
                actions[0, seat] = 1 + slot * TILES + rng.choice(tiles)
                saving_for[seat] = rng.integers(4)
        batch.step(actions)
    # A play that the engine refused would have failed the battle.
    assert batch.buffers.terminated[0] and not batch.buffers.failed[0]
    return seen


@pytest.mark.parametrize(
    ("rounds", "share"), [(1, 0.02), pytest.param(3, 1.0, marks=pytest.mark.slow)]
)
def test_masks_are_the_engines_with_every_card(rounds, share):
    names, rng = card_names(), np.random.default_rng(0)
    for _ in range(rounds):
        unseen = set(names)
        for seed in rng.integers(2**63, size=MAX_BATTLES).tolist():
            order = sorted(rng.permutation(names).tolist(), key=lambda name: name not in unseen)
            unseen -= play_checking(seed, share, deck=order[:16:2], opponent_deck=order[1:16:2])
            if not unseen:
                break
        assert not unseen


@settings(max_examples=2)
@given(st.integers(0, 2**64 - 1))
def test_masks_are_the_engines_among_buildings(seed):
    assert play_checking(seed, 0.2, deck=BUILDERS)


@pytest.mark.parametrize("rows", [(13.5,), (13.5, 10.5), (13.5, 10.5, 7.5, 4.5, 1.5)])
@pytest.mark.parametrize("seat", [0, 1])
def test_masks_are_the_engines_on_a_crowded_side(rows, seat):
    places = [(x + 1.5, abs(32 * seat - y)) for y in rows for x in range(0, 18, 3)]
    cannons, counts = [(seat, "Cannon", x, y) for x, y in places], set()
    for seed in range(2):
        batch = staged(cannons, seed=seed, deck=BUILDERS)
        for _ in range(3):
            for each in range(2):
                counts |= set(exact_mask(batch, each)[1:].reshape(4, TILES).sum(axis=1).tolist())
            batch.step(batch.agent_actions("random"))
    assert len(counts) > 2


def test_nothing_is_legal_before_the_start_or_in_the_tiebreak():
    batch = make_batch(ENV_ID, 1, decision_ms=2000)
    batch.reset(seeds=np.array([0]))
    open_at = []
    while not batch.buffers.ended[0]:
        seconds = float(batch.buffers.stats[0, 0])
        if (seconds < 10 or seconds > 296) and exact_mask(batch, 0)[1:].any():
            open_at.append(seconds)
        batch.step(batch.agent_actions("noop"))
    assert open_at == [6, 8, 298] and batch.buffers.outcomes.tolist() == [[0, 0]]
