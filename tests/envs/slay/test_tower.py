"""The engine's own forward pass of the fight tower, against the exported one."""

import numpy as np
import pytest
from _sparring_native import kernels, slay_search

import evaluation
from envs.agents.loading import pretrained_folder
from envs.agents.runtime import initializers
from envs.errors import SparringError
from envs.slay.content import CHARACTERS
from envs.slay.leaves import Leaves
from envs.slay.schema import FIRST_PICK, FIRST_POTION, FIRST_SUBSET
from envs.slay.tower import tower_weights
from envs.sources import open_batch
from envs.spec import unpack_masks

ENV = "slay/Combat-v2"
DECK = ["Strike", "Defend", "Discovery", "Purity", "Secret Weapon", "Dramatic Entrance", "Wound"]
OWN_CARDS = {"ironclad": "Bash", "silent": "Survivor", "defect": "Zap", "watcher": "Third Eye"}


def positions(character):
    """Observations of random play, and their legal pairs."""
    fight = {"encounter": "Gremlin Gang", "deck": [*DECK, OWN_CARDS[character]] * 2}
    fight |= {"potions": ["Fire Potion", "Block Potion"], "relics": ["Pen Nib", "Anchor"]}
    batch, seen, legal = (
        open_batch(ENV, 16, options={"fight": fight | {"character": character}}),
        [],
        [],
    )
    batch.reset(seeds=np.arange(16, dtype=np.uint64))
    chance = np.random.default_rng(0)
    for _ in range(8):
        seen.append(batch.buffers.observations["observation"][:, 0].copy())
        legal.append(unpack_masks(batch.buffers.masks[:, 0], batch.spec.mask_bits))
        batch.step((legal[-1] * chance.random(legal[-1].shape)).argmax(1)[:, None, None])
        batch.reset(batch.buffers.ended.copy())
    policy = evaluation.load_agent(pretrained_folder(ENV, character)).policy
    return policy, np.concatenate(seen), *map(np.ascontiguousarray, np.concatenate(legal).nonzero())


def answers(planner, seen, rows, actions):
    said = planner.ask_tower(seen.tobytes(), rows.tolist(), actions.tolist())
    return np.split(np.frombuffer(said, np.float32), [len(rows)])


def planner_with(character, weights):
    planner = slay_search.Planner(None)
    planner.use_tower(character, weights)
    return planner


@pytest.mark.parametrize("character", CHARACTERS)
def test_it_answers_as_the_export_does_with_every_instruction_set(character):
    policy, seen, rows, actions = positions(character)
    kinds = np.digitize(actions, [FIRST_POTION, FIRST_PICK, FIRST_SUBSET])
    assert set(kinds) == {0, 1, 2, 3}
    scores = policy.model.scores({"observation": seen}, rows, actions)
    values = policy.model.values({"observation": seen})
    planner = planner_with(character, Leaves(policy.meta, policy.model).tower)
    own = kernels.level()
    try:
        for level in range(kernels.best_level() + 1):
            kernels.set_level(level)
            rounded_scores, rounded_values = answers(planner, seen, rows, actions)
            for kind in range(4):
                errors = (rounded_scores - scores)[kinds == kind]
                assert errors.std() < 0.04 * scores[kinds == kind].std()
            assert abs(rounded_values - values).max() < 0.03 < values.std()
    finally:
        kernels.set_level(own)


def test_a_row_alone_gets_the_same_bits():
    policy, seen, rows, actions = positions("watcher")
    planner = planner_with("watcher", Leaves(policy.meta, policy.model).tower)
    scores, values = answers(planner, seen, rows, actions)
    for row in range(0, len(seen), 7):
        alone = answers(planner, seen[row], 0 * rows[rows == row], actions[rows == row])
        assert (alone[0] == scores[rows == row]).all() and alone[1] == values[row]


def test_weights_that_do_not_fit_are_refused():
    stored = initializers(positions("silent")[0].model.data)
    weights = tower_weights(stored)
    not_finite = weights[:-4] + np.float32("nan").tobytes()
    for wrong in (b"", weights[:-4], weights + bytes(4), not_finite, weights[4:]):
        with pytest.raises(SparringError, match="do not fit"):
            planner_with("silent", wrong)
    with pytest.raises(SparringError, match="do not fit"):
        planner_with("ironclad", weights)
    # Another network is left to ONNX Runtime.
    assert tower_weights({name: stored[name] for name in stored if "mix" not in name}) is None
