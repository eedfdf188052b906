"""RoyaleGym's scripts play in royale/Battle-v0 exactly as they do at home. See .ci/royalegym."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.royale import ENV_ID
from envs.royale.agents import NAMES
from envs.sources import open_batch
from envs.spec import unpack_masks
from evaluation import evaluate, load_agent

royalegym = pytest.importorskip("royalegym", reason="needs the royalegym extra and Python 3.12")


class Noting(royalegym.RustEngine):
    def reset(self, seed, setup):
        super().reset(seed, setup)
        self.seed = seed
        self.decks = [[self.cards()[card].name for card in deck] for deck in setup.decks]


@pytest.fixture(scope="module")
def engine():
    return Noting()


def play_in_both(engine, name, seed, deck, skip_forced=True, decision_ms=500):
    """One battle in each env, with the same moves against the script. Returns its plays."""
    theirs = royalegym.make_env(deck=deck, engine=engine, decision_ms=decision_ms)
    seen, _ = theirs.reset(seed=seed)
    options = {"decision_ms": decision_ms}
    if deck == "random":
        options |= {"deck": engine.decks[0], "opponent_deck": engine.decks[1]}
    script, rival = dict(royalegym.ladder())[name], royalegym.RandomLegalOpponent(0.8)
    rng, asked, answered = np.random.default_rng(seed), [], []

    with open_batch(ENV_ID, 1, opponent=name, options=options, skip_forced=skip_forced) as ours:
        choose = ours.opponent.choose

        def noting(decisions):
            actions = choose(decisions)
            mask = unpack_masks(decisions.masks[0], ours.spec.mask_bits)
            tick = json.loads(ours.inner.engine_in(0).state_json())["tick"]
            answered.append((tick, np.flatnonzero(mask).tolist(), int(actions[0, 0])))
            return actions

        ours.opponent.choose = noting
        ours.reset(seeds=np.array([engine.seed], np.uint64))
        own, other = theirs.possible_agents[:: -1 if ours.seats[0, 0] else 1]
        while theirs.agents:
            masks = {agent: seen[agent]["action_mask"] for agent in (own, other)}
            moves = {own: rival.act(seen[own], masks[own], rng)}
            moves[other] = script.act(seen[other], masks[other], rng)
            if masks[other].sum() > 1:
                legal = np.flatnonzero(masks[other]).tolist()
                asked.append((theirs.battle_state.tick, legal, moves[other]))
            if masks[own].sum() > 1:
                while unpack_masks(ours.buffers.masks[0, 0], ours.spec.mask_bits).sum() == 1:
                    ours.step(np.array([0]))
                ours.step(np.array([moves[own]]))
            seen, *_, infos = theirs.step(moves)
        while not ours.buffers.ended[0]:
            ours.step(np.array([0]))

        assert answered == asked
        assert ours.buffers.outcomes[0, 0] == infos[own]["outcome"]
        assert ours.inner.engine_in(0).state_hash() == engine.state_hash()
    return sum(action != 0 for *_, action in asked)


@pytest.mark.parametrize("name", NAMES)
def test_a_script_sees_the_same_masks_and_makes_the_same_plays(engine, name):
    assert play_in_both(engine, name, NAMES.index(name), royalegym.STARTER_DECK) > 5


@settings(max_examples=8, derandomize=True, deadline=None)
@given(
    st.integers(0, 2**31),
    st.sampled_from(["random", royalegym.STARTER_DECK]),
    st.booleans(),
    st.sampled_from([500, 1000]),
)
def test_patient_does_so_in_any_battle(engine, seed, deck, skip_forced, decision_ms):
    assert play_in_both(engine, "patient", seed, deck, skip_forced, decision_ms)


@pytest.mark.slow
@pytest.mark.parametrize("deck", ["random", royalegym.STARTER_DECK], ids=["random", "starter"])
def test_patient_does_so_in_many_battles(engine, deck):
    plays = [play_in_both(engine, "patient", seed, deck) for seed in range(50)]
    print(f"{sum(plays)} plays")
    assert all(plays)


def test_the_command_takes_patient_by_name(capsys):
    flags = f"--env {ENV_ID} --model-path noop --opponent patient --episodes 2"
    assert evaluate.main(flags.split()) == 0
    assert json.loads(capsys.readouterr().out)["losses"] == 2


def test_a_script_that_is_called_without_a_mask_asks_for_one():
    with pytest.raises(SparringError, match="need the mask"):
        load_agent("patient", env=ENV_ID)(np.zeros(1))
