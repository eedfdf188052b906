"""slay/Climb-v0: one policy for a whole run."""

import gymnasium as gym
import numpy as np
import pytest

import envs  # noqa: F401
from envs.errors import SparringError
from envs.registry import make_batch
from envs.slay import climb_schema as climb
from envs.slay import schema
from envs.slay.content import CHARACTERS
from envs.spec import unpack_masks
from evaluation import load_agent
from evaluation.arena import play_games
from tests.envs.toys import seeds_from

ENV = "slay/Climb-v0"


def steps_of(batch):
    """Plays each slot's run with the heuristic, and yields who took part in each step, and what
    they saw and could do before it.
    """
    batch.reset(seeds=seeds_from(0, batch.slots))
    out = batch.buffers
    while (playing := ~out.ended).any():
        before = out.observations["observation"][:, 0].copy(), out.masks[:, 0].copy()
        batch.step(batch.agent_actions("heuristic", playing), playing)
        yield playing, *before


@pytest.mark.parametrize("character", CHARACTERS)
def test_the_heuristic_plays_the_same_runs_as_in_the_env_between_fights(character):
    options = {"character": character, "ascension": [0, 20], "final_act": [2, 4]}
    whole, between = (
        play_games(
            make_batch(env, 8, **options), load_agent("heuristic", env=env), seeds_from(0, 8)
        )
        for env in (ENV, "slay/Run-v4")
    )
    assert whole.outcomes.tolist() == between.outcomes.tolist()
    for stat in between.spec.stats:
        assert whole.stat(stat).tolist() == between.stat(stat).tolist()


def test_every_fight_that_is_survived_is_shown_at_its_end_and_the_last_one_wins():
    batch = make_batch(ENV, 32, skip_forced=True, character=CHARACTERS, final_act=1)
    ends, last, out = np.zeros(32), np.zeros(32), batch.buffers
    for playing, seen, masks in steps_of(batch):
        at_end = playing & (seen[:, climb.INDEX["stage"]] == climb.FIGHT_END)
        ends += at_end
        last += at_end & (seen[:, climb.INDEX["last_fight"]] > 0)
        assert not seen[at_end, climb.FIGHT_BLOCK][:, climb.FIGHT.block("monsters")].any()
        legal = unpack_masks(masks[at_end], climb.ACTIONS).nonzero()[1]
        assert legal.tolist() == [schema.END_TURN, schema.SKIP] * at_end.sum()
    stats = dict(zip(batch.spec.stats, out.stats.T, strict=True))
    assert (ends >= stats["fights_won"]).all() and set(stats["character"]) == {0, 1, 2, 3}
    assert last.tolist() == (out.outcomes[:, 0] > 0).tolist() and last.any()


def test_the_reward_pays_for_the_win_and_each_act_and_a_little_for_a_near_miss():
    batch = make_batch(ENV, 32, skip_forced=True, ascension=[0, 20], final_act=3)
    out = batch.buffers
    totals = sum(out.reward_terms[:, 0] * playing[:, None] for playing, *_ in steps_of(batch))
    terms = dict(zip(batch.spec.reward_terms, totals.T, strict=True))
    won = out.outcomes[:, 0] > 0
    assert terms["win"].tolist() == won.tolist() and won.any() and not won.all()
    assert terms["acts"].tolist() == (out.stats[:, batch.spec.stats.index("act")] - 1).tolist()
    assert not terms["near_miss"][won].any() and 0 < terms["near_miss"].max() < 0.1


def test_gifts_go_to_their_share_of_the_runs():
    def gifted(**options):
        batch = make_batch(ENV, 400, **options)
        batch.reset(seeds=seeds_from(0, 400))
        run = batch.buffers.observations["observation"][:, 0, climb.CHOICE_BLOCK]
        deck, relics = (run[:, climb.CHOICE.INDEX["run"][n]] for n in ("deck_size", "relic_count"))
        return ((deck > 10) | (relics > 1)).mean()

    assert gifted() == 0 and 0.4 < gifted(gifts=0.5) < 0.56


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gifts": 2}, "from 0 to 1"),
        ({"gifts": "many"}, "from 0 to 1"),
        ({"gifts": float("nan")}, "from 0 to 1"),
        ({"character": "silent, hermit"}, "no character ' hermit'"),
        ({"character": []}, "list of characters"),
        ({"character": ["silent", "hermit"]}, "no character 'hermit'"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(SparringError, match=cause):
        gym.make(ENV, **options)
