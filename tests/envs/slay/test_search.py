"""The fair search. tests/native/slay_run_env.cpp covers what monsters hide."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import slay_search
from hypothesis import given, settings
from hypothesis import strategies as st

import evaluation
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.search import Search, Settings
from envs.slay import decode_action
from envs.slay.content import CHARACTERS
from envs.sources import open_batch
from evaluation.arena import play

ENV, RUN, CLIMB = "slay/Combat-v2", "slay/Run-v4", "slay/Climb-v0"
END_TURN, QUICK = 80, "search+budget=200"
DECK = ["Strike", "Strike", "Defend", "Defend", "Bash", "Pommel Strike", "Shrug It Off", "Havoc"]
DECK += ["Secret Weapon", "Battle Trance", "Purity", "Sword Boomerang", "Discovery", "Carnage"]


@pytest.fixture(scope="module")
def twins():
    return [evaluation.load_agent("search+budget=32", env=ENV) for _ in range(2)]


def fight_of(agent=QUICK, seed=0, **fight):
    env = gym.make(ENV, strict=True, fight=fight)
    observation = env.reset(seed=seed)[0]
    return env, evaluation.load_agent(agent, env=env), observation


def played(agent, seed=0, **fight):
    env, bot, observation = fight_of(agent, seed, **fight)
    moves, over = [], False
    while not over:
        action = bot(observation)
        moves.append(decode_action(action, observation))
        observation, _, over, _, _ = env.step(action)
    return moves


@settings(max_examples=8)
@given(
    st.sampled_from(["Gremlin Gang", "Snecko", "Hexaghost"]), st.integers(0, 2**32), st.booleans()
)
def test_another_draw_order_and_other_streams_give_the_same_decision(twins, encounter, seed, dome):
    fight = {"encounter": encounter, "deck": DECK, "potions": ["Distilled Chaos", "Swift Potion"]}
    batch = open_batch(ENV, 1, options={"fight": fight | {"relics": ["Runic Dome"] * dome}})
    batch.reset(seeds=np.array([seed], np.uint64))
    for _ in range(8):
        true, twin = (slay_search.position_in(batch.searched._core, 0) for _ in twins)
        twin.resample(seed)
        assert twin.fight.state() != true.fight.state()
        action = twins[0].fight({0: true})
        assert twins[1].fight({0: twin}) == action
        batch.step(np.full((1, 1, 1), action[0]))
        if batch.buffers.ended[0]:
            break


@pytest.mark.parametrize("character", CHARACTERS)
def test_with_the_whole_future_redrawn_at_every_step_no_choice_changes(character):
    true, twin = (gym.make(CLIMB, character=character, ascension=10) for _ in range(2))
    bots = [evaluation.load_agent("search+budget=16", env=env) for env in (true, twin)]
    observation, screens = true.reset(seed=5)[0], set()
    twin.reset(seed=6)
    source, copy = (env.unwrapped.batch.searched for env in (true, twin))
    for step in range(70):
        copy.copy_slots(source, np.zeros(1, np.int64), 0, np.array([step], np.uint64))
        assert copy.run(0).relic_pools() != source.run(0).relic_pools()
        action = bots[0](observation)
        assert bots[1](observation) == action
        screens.add(source.run(0).screen)
        observation, _, over, _, _ = true.step(action)
        if over:
            break
    assert screens >= {"combat", "map", "rewards"}


def test_it_finds_an_order_that_kills():
    # Lagavulin has 8 block and 109 to 111 HP. Heavy Blade deals 96 after Flex, Limit Break and
    # Bash, and at most 66 otherwise, which the other two attacks cannot make up for.
    deck = ["Heavy Blade+", "Flex+", "Limit Break", "Bash", "Iron Wave"]
    relics = ["Lantern", "Sozu", "Ectoplasm", "Vajra"]
    _, bot, _ = fight_of(encounter="Lagavulin", deck=deck, relics=relics)
    best = bot.lines()[0]
    assert best.sure_win and (best.won, best.hp_loss) == (1, 0)


def test_a_line_says_what_it_costs():
    # Jaw Worm opens with an attack of 11, and the hand can block 5.
    _, bot, observation = fight_of(encounter="Jaw Worm", deck=["Defend", "Wound", "Wound"])
    lines = {line.actions[0] == END_TURN: line for line in bot.lines()}
    assert (lines[False].hp_loss, lines[True].hp_loss) == (6, 11)
    assert lines[False].value > lines[True].value and bot(observation) == lines[False].actions[0]
    # With no attack it is lost in the end.
    assert bot.lines(turns=100)[0].died == 1


def test_it_does_not_walk_into_a_death_that_it_can_avoid():
    deck = ["Bludgeon", "Defend", "Defend", "Demon Form", "Offering"]
    env, bot, observation = fight_of(encounter="Jaw Worm", deck=deck, hp=2)
    for _ in range(3):
        observation, _, over, _, info = env.step(bot(observation))
    assert not over and (info["hp"], info["turns"]) == (1, 2)


def test_it_keeps_more_hp_than_the_heuristic():
    fight = {"fight": {"encounter": "Lagavulin", "deck": DECK}}
    plain, searched = (play(each, ENV, 10, options=fight) for each in ("heuristic", QUICK))
    assert searched.stat("hp").mean() > plain.stat("hp").mean() + 3


def test_a_policy_that_only_waits_is_not_left_to_reach_the_cap():
    def waiting(to_score, rows, actions, to_value):
        scores = np.where(np.frombuffer(actions, np.int64) == END_TURN, 50, 0)
        values = np.ones(len(to_value) // (2 * len(observation)))
        return np.concatenate([scores, values]).astype(np.float32).tobytes()

    env, _, observation = fight_of(
        "heuristic", encounter="Blue Slaver", hp=5000, max_hp=5000, deck=["Bludgeon"]
    )
    planner, over, core = slay_search.Planner(None), False, env.unwrapped.batch.searched._core
    while not over:
        (action,) = planner.choose([slay_search.position_in(core, 0)], [0], 1, waiting)
        _, _, over, _, info = env.step(action)
    assert info["fights_won"] == 1 and info["turns"] >= 50


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_it_gets_further_than_its_policy_alone():
    options = {"ascension": 20, "final_act": 4}
    alone = play("pretrained", RUN, 300, options=options | {"combat": "pretrained"})
    assert play(QUICK, RUN, 300, options=options).stat("score").mean() > alone.stat("score").mean()


def test_it_keeps_a_potion_unless_it_is_needed():
    fight = {"deck": ["Bludgeon"], "potions": ["Block Potion"], "hp": 5}
    assert "use Block Potion" not in played(QUICK, **fight, encounter="Cultist")
    assert "use Block Potion" in played(QUICK, **fight, encounter="Jaw Worm")


def test_other_slots_and_a_pickle_change_no_game(twins):
    options = {"fight": {"encounter": "3 Sentries", "deck": DECK}}
    many = play(twins[0], ENV, 20, options=options)
    one = play(pickle.loads(pickle.dumps(twins[0])), ENV, 20, options=options, part=slice(7, 8))
    assert (one.stats[0] == many.stats[7]).all() and one.moves[0] == many.moves[7]


def test_the_whole_run_env_has_the_same_agent_as_the_others():
    options = {"character": "defect", "final_act": 1}
    runs, climbs = (play("search+budget=8", env, 2, options=options) for env in (RUN, CLIMB))
    for stat in ("floor", "hp", "turns"):
        assert runs.stat(stat).tolist() == climbs.stat(stat).tolist()


def test_a_named_policy_guides_it_and_must_be_the_characters():
    name = f"search+budget=8+policy={pretrained_folder(ENV, 'silent')}"
    fight = {"encounter": "Cultist", "character": "silent"}
    assert played(name, **fight) == played("search+budget=8", **fight)
    with pytest.raises(SparringError, match="silent"):
        fight_of(name, encounter="Cultist")


@pytest.mark.parametrize("env", [ENV, RUN, CLIMB])
def test_the_shared_search_that_alphazero_uses_plays_each_env(env):
    def evenly(observations, masks):
        return np.zeros((len(masks), batch.spec.mask_bits), np.float32), np.zeros(
            len(masks), np.float32
        )

    batch = open_batch(env, 2)
    batch.reset(seeds=np.arange(2, dtype=np.uint64))
    search = Search(batch, Settings(simulations=8))
    for _ in range(30):
        found = search.run(np.arange(2), np.zeros(2, np.int64), evenly)
        batch.step(found.actions[:, None])  # It refuses an illegal action.
        batch.reset(batch.buffers.ended.copy())
    assert found.visits.sum() > 0


def test_the_chance_of_winning_falls_with_the_ascension():
    def chance(ascension):
        env = gym.make(RUN, combat="search", ascension=ascension, final_act=4)
        return evaluation.load_agent("search", env=env).win_chance(env.reset(seed=0)[0])

    assert 1 > chance(0) > chance(20) > 0


@pytest.mark.parametrize("said", [None, b"", b"1234", "text", np.nan])
def test_answers_that_do_not_fit_are_refused(said):
    def answer(to_score, rows, actions, to_value):
        count = len(rows) // 8 + len(to_value) // (2 * len(observation))
        return np.full(count, said, np.float32).tobytes() if said is np.nan else said

    env, _, observation = fight_of("heuristic", encounter="Cultist")
    position = slay_search.position_in(env.unwrapped.batch.searched._core, 0)
    with pytest.raises(SparringError, match="policy gave"):
        slay_search.Planner(None).choose([position], [0], 8, answer)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("search+budget=0", "budget"),
        ("search+budget=lots", "budget"),
        ("search+budget=1e12", "budget"),
        ("search+budgets=3", "Did you mean 'budget'"),
        ("search+policy=heuristic", "slay/Run-v4"),
    ],
)
def test_a_bad_option_is_named(name, cause):
    with pytest.raises(SparringError, match=cause):
        evaluation.load_agent(name, env=ENV)
