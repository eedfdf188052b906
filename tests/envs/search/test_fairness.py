"""In every env that can be searched: with all that is hidden drawn anew, nothing changes."""

import zlib

import numpy as np
import pytest

from envs.agents.loading import as_agent, options_for, pretrained_folder
from envs.agents.protocol import choose_actions
from envs.agents.streams import Streams
from envs.registry import GAMES, make_batch
from envs.search import Search, settings_for
from envs.spec import OBSERVATION
from tests.envs.toys import random_play

#: A harness's games are in other programs, which have tests of their own.
NATIVE = [env_id for env_id in GAMES if not GAMES[env_id].code_options]
#: The others make searches of their own, which only their agents reach.
BOUND = [env_id for env_id in NATIVE if GAMES[env_id].search]
SEED = 5


def true_and_redrawn(env_id, steps, **options):
    """A game with a choice to make, two copies of it that only look the same, and the seat."""
    batch = make_batch(env_id, 1, **options)
    for step, out in enumerate(random_play(batch, 1000, SEED)):
        choices = np.unpackbits(out.masks[0], axis=1).sum(axis=1) * out.acting[0]
        if step >= steps and choices.max() > len(batch.spec.components) + 1:
            break
    twins, seat = batch.blank(2), int(choices.argmax())
    twins.copy_slots(batch, np.zeros(2, int), seat, np.array([11, 12]))
    seen, redrawn = (each.buffers.observations[OBSERVATION][:, seat] for each in (batch, twins))
    assert (seen == redrawn).all()
    return batch, twins, seat


@pytest.mark.parametrize("env_id", BOUND)
def test_every_figure_that_the_search_finds_is_unchanged(env_id):
    batch, twins, seat = true_and_redrawn(env_id, 12)

    def touchy(observations, masks):
        """Any change to what it is shown changes its answer."""
        rngs = [np.random.default_rng(zlib.crc32(row)) for row in observations[OBSERVATION]]
        answers = np.array([rng.normal(size=batch.spec.mask_bits + 1) for rng in rngs])
        return answers[:, 1:], answers[:, 0]

    settings = settings_for(env_id, batch, simulations=8, considered=4)
    true = Search(batch, settings).run([0], [seat], touchy)
    redrawn = Search(twins, settings).run([0, 1], [seat, seat], touchy)
    assert len(set(true.move_values[0].tolist())) > 1
    for name, array in true.arrays(slice(1)).items():
        assert (getattr(redrawn, name) == array).all(), name


@pytest.mark.parametrize("env_id", [env_id for env_id in NATIVE if pretrained_folder(env_id)])
def test_the_agents_choice_is_unchanged(env_id):
    name = "search+budget=8"
    batch, twins, seat = true_and_redrawn(env_id, 6, **options_for(name, env_id, {}))
    chosen = []
    for each in (batch, twins):
        wanted = np.arange(each.spec.seats) == np.full((each.slots, 1), seat)
        agent, streams = as_agent(name, each, env_id, True), Streams(each.slots, each.spec.seats, 0)
        chosen += choose_actions(agent, each, wanted, streams)[:, seat].tolist()
    assert chosen[0] == chosen[1] == chosen[2]
