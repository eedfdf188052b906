"""The search in the games that it plays by rollouts, and what each of them hides from it."""

import json
from functools import cache

import numpy as np
import pytest

from envs.agents.protocol import choose_actions
from envs.agents.streams import Purpose, Streams
from envs.registry import make_batch
from envs.royale import cards, engine
from envs.search import Search, settings_for
from evaluation import load_agent
from evaluation.arena import play

ORBIT, CIV, TANK, ROYALE = "orbit/Duel-v0", "civ/Duel-v0", "tank/Duel-v0", "royale/Battle-v0"
#: By env: the script that plays up to the positions, and for how many steps.
OPENINGS = {
    ORBIT: ("heuristic", 44),
    "orbit/FourPlayer-v0": ("heuristic", 44),
    CIV: ("heuristic", 150),
    TANK: ("spin", 30),
    "tank/Melee-v0": ("crazy", 30),
    ROYALE: ("heuristic", 38),
}


def played_to(env, slots):
    script, steps = OPENINGS[env]
    batch = make_batch(env, slots)
    batch.reset(seeds=np.arange(slots, dtype=np.uint64))
    for _ in range(steps):
        batch.step(batch.agent_actions(script))
    return batch


@cache
def positions(env):
    """A batch, and a seat that acts in each slot."""
    batch = played_to(env, 2 if env == ROYALE else 6)
    return batch, np.arange(batch.slots), batch.buffers.acting.argmax(axis=1)


def redrawn(batch, seats, seed):
    twin, slots = batch.blank(batch.slots), np.arange(batch.slots)
    twin.copy_slots(batch, slots, seats, (slots + 100 * seed).astype(np.uint64))
    return twin


def observations(batch):
    return np.stack(
        [
            [batch.seen_by(slot, seat) for seat in range(batch.spec.seats)]
            for slot in range(batch.slots)
        ]
    )


@pytest.mark.parametrize("env", [ORBIT, CIV, "tank/Melee-v0"])
def test_in_mid_game_with_everything_hidden_redrawn_the_search_finds_the_same(env):
    (batch, slots, seats), bot = positions(env), load_agent("search", env=env)
    found, other = (bot.search(each, slots, seats) for each in (batch, redrawn(batch, seats, 1)))
    assert found.visits.any()
    assert np.array_equal(found.actions, other.actions)
    assert np.array_equal(found.move_values, other.move_values)


@pytest.mark.parametrize("env", [env for env in OPENINGS if env != ROYALE])
def test_a_redrawn_game_looks_the_same_to_its_seat_and_goes_on_differently(env):
    batch, slots, seats = positions(env)
    twins, futures = [redrawn(batch, seats, seed) for seed in (1, 2)], [[], []]
    for twin, future in zip(twins, futures, strict=True):
        assert np.array_equal(observations(twin)[slots, seats], observations(batch)[slots, seats])
        for _ in range(8):
            twin.step(twin.agent_actions(OPENINGS[env][0]), ~twin.buffers.ended)
            future.append(observations(twin))
    assert np.not_equal(*futures).any(axis=(0, 2, 3)).all()


@pytest.mark.parametrize("env", [ORBIT, CIV, TANK, ROYALE])
def test_with_a_budget_of_one_the_search_is_its_policy(env):
    batch = played_to(env, 1 if env == ROYALE else 4)
    agents = [load_agent(name, env=env) for name in ("pretrained", "search+budget=1")]
    streams = Streams(batch.slots, batch.spec.seats, Purpose.AGENT)
    for _ in range(25):
        alone, searched = (
            choose_actions(each, batch, batch.buffers.acting, streams) for each in agents
        )
        assert np.array_equal(alone, searched)
        batch.step(alone, ~batch.buffers.ended)


def test_a_tanks_copy_does_not_know_which_script_its_enemy_ran():
    """Neither script has moved, or been seen to, when the first bot has scanned nobody."""
    found, bot = [], load_agent("search", env=TANK)
    for script in ("walls", "corners"):
        batch = make_batch(TANK, 16, turns_per_step=1)
        batch.reset(seeds=np.arange(16, dtype=np.uint64))
        actions = batch.agent_actions(script)
        actions[:, 0] = 0
        batch.step(actions)
        seen = observations(batch)[:, 0]
        found.append((seen, bot.search(batch, np.arange(16), np.zeros(16, np.int64)).move_values))
    (seen, values), (other_seen, other_values) = found
    alike = (seen == other_seen).all(axis=1)
    assert alike.sum() > 8
    assert np.array_equal(values[alike], other_values[alike])


class Rigged:
    """An engine that deals red's cards from another place, and misreports red's elixir."""

    spare = []  # noqa: RUF012 - engines are slow to make

    def __init__(self, shift):
        self._real = self.spare.pop() if self.spare else engine.battle_maker()()
        self._shift, self._is_dealt = shift, False

    def reset(self, seed, decks, shuffle, *scene):
        self._is_dealt = bool(shuffle)
        if self._is_dealt:
            seed, decks = seed + self._shift, [decks[0], np.roll(decks[1], self._shift).tolist()]
        self._real.reset(seed, decks, 0, *scene)

    def state_json(self):
        state = json.loads(self._real.state_json())
        if self._is_dealt and state["tick"]:
            state["players"][1]["elixir_milli"] -= 1000 * self._shift
        return json.dumps(state, separators=(",", ":")).encode()

    def __getattr__(self, name):
        return getattr(self._real, name)

    def __del__(self):
        self.spare.append(self._real)


def test_in_clash_royale_the_enemys_hand_cycle_and_elixir_do_not_reach_the_search():
    def unsure(observations, masks):
        """Its values follow the whole observation, so any change in a rollout shows."""
        seen = observations["observation"]
        return np.zeros((len(seen), 2305)), seen @ np.sin(np.arange(seen.shape[1])) / 1000

    found, hands = [], []
    for shift in (0, 3):
        with cards.hosting(lambda shift=shift: Rigged(shift)):
            batch = make_batch(ROYALE, 1)
        batch.reset(seeds=np.array([5], np.uint64))
        for _ in range(24):
            batch.step(batch.agent_actions("noop"))
        hands.append(batch.battle_in(0).sides[1])
        search = Search(batch, settings_for(ROYALE, batch, depth=4))
        found.append(search.run(np.array([0]), np.array([0]), unsure))
    assert hands[0].hand != hands[1].hand and hands[0].elixir != hands[1].elixir
    assert found[0].visits.any()
    assert np.array_equal(found[0].move_values, found[1].move_values)
    assert np.array_equal(found[0].actions, found[1].actions)


def test_a_redrawn_battle_keeps_the_field_and_the_seats_hand_and_counts_the_enemys_elixir():
    batch, slots, _ = positions(ROYALE)
    twin = redrawn(batch, 0, 1)

    def field(battle):
        return sorted(
            (unit.seat, unit.x, unit.y, unit.hitpoints, unit.flying) for unit in battle.units
        )

    for slot in slots:
        real, drawn = batch.battle_in(slot), twin.battle_in(slot)
        assert len(real.units) > 6 and field(drawn) == field(real)
        assert (drawn.status, drawn.sides[0]) == (real.status, real.sides[0])
        assert drawn.sides[1].elixir == pytest.approx(real.sides[1].elixir, abs=0.05)


@pytest.mark.slow
def test_any_battle_of_random_decks_can_be_redrawn():
    pool = [card.name for card in cards.cards() if card.on_ladder and card.name != "Mirror"]
    batch = make_batch(ROYALE, 8, pool=pool)
    twin, slots = batch.blank(8), np.arange(8)
    batch.reset(seeds=slots.astype(np.uint64))
    for step in range(1000):
        batch.step(batch.agent_actions("random"))
        batch.reset(batch.buffers.ended)
        if step % 4 == 0:
            twin.copy_slots(batch, slots, step // 4 % 2, (slots + step).astype(np.uint64))
            assert not twin.buffers.ended.any(), [twin.failure(slot) for slot in slots]
            seat = step // 4 % 2
            assert np.array_equal(observations(twin)[:, seat], observations(batch)[:, seat])


@pytest.mark.slow
@pytest.mark.parametrize(("env", "games"), [(ORBIT, 40), (CIV, 150), (TANK, 40), (ROYALE, 20)])
def test_the_default_search_beats_its_policy(env, games):
    # Civ's newer policy is so sure of its orders that the search's lead takes thousands of games.
    policy = "pretrained_v0" if env == CIV else "pretrained"
    search = f"search+policy={policy}" if env == CIV else "search"
    assert (play(search, env, games, opponent=policy).outcomes == 1).mean() >= 0.58
