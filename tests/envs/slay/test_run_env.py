"""slay/Run-v4. tests/native/slay_run_env.cpp shows that its observation hides what it must."""

import copy
import random
import zlib

import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import slay
from hypothesis import given
from hypothesis import strategies as st

import evaluation
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.slay import decode_run_observation, run_schema
from envs.slay.content import CHARACTERS
from envs.sources import open_batch
from evaluation.arena import play
from evaluation.report import evaluate
from evaluation.results import compare
from tests.envs.toys import seeds_from

ENV, COMBAT = "slay/Run-v4", "slay/Combat-v2"
QUICK_SEARCH = "search+budget=3"
seeds = st.integers(0, 2**62)


def seen_in(run):
    return decode_run_observation(np.frombuffer(slay.macro.observation(run), np.int16))


def wander(run, seed):
    """Yields the run before each random choice, with every fight skipped and no death between."""
    rng = random.Random(seed)
    while not run.outcome:
        if run.screen == "combat":
            run.skip_fight()
            continue
        if run.screen == "map":
            run.set_hero({"hp": 500, "max_hp": 500})
        yield run
        run.apply(rng.choice(slay.macro.menu(run)))


class Counting:
    """The heuristic as an outside agent."""

    def __init__(self):
        self.rows, self.interrupt = [], False

    def choose(self, decisions):
        if self.interrupt:
            raise KeyboardInterrupt
        self.rows.append(len(decisions.slots))
        return decisions.batch.agent_actions("heuristic")[decisions.slots, 0]


@pytest.mark.parametrize(
    ("combat", "games", "final_act"),
    [("heuristic", 200, 3), (QUICK_SEARCH, 12, 3), ("pretrained", 3, 1)],
)
def test_the_heuristic_plays_the_very_runs_that_it_does_in_the_combat_env(combat, games, final_act):
    options = {"ascension": [0, 20], "final_act": final_act}
    ours = play("heuristic", ENV, games, options=options | {"combat": combat})
    theirs = play(combat, COMBAT, games, options=options)
    assert ours.outcomes.tolist() == theirs.outcomes.tolist()
    for stat in ("score", "turns", "fights_won", "encounter"):
        assert ours.stat(stat).tolist() == theirs.stat(stat).tolist(), stat


@given(seeds, st.sampled_from(["heuristic", "random"]), st.sampled_from(["heuristic", "random"]))
def test_the_return_is_paid_once_at_the_end(seed, agent, combat):
    env = gym.make(ENV, combat=combat, strict=True)
    bot = evaluation.load_agent(agent, env=env, seed=0)
    observation, rewards, over = env.reset(seed=seed)[0], [], False
    while not over:
        observation, reward, over, truncated, info = env.step(bot(observation))
        rewards.append(reward)
        assert not truncated
    assert info["outcome"] == (1 if info["hp"] > 0 else -1) and not any(rewards[:-1])
    expected = info["outcome"] + 0.5 * min(info["floor"], 51) / 51 + 0.01 * info["fights_won"]
    assert rewards[-1] == pytest.approx(expected, abs=1e-5)


def test_an_outside_agent_fights_for_all_slots_at_once_and_changes_nothing_else():
    agent, calls = Counting(), []
    options = {"max_decisions": 40, "reward": lambda terms: calls.append(0) or 1.0}
    outside = open_batch(ENV, 32, skip_forced=True, options=options | {"combat": agent})
    inside = open_batch(ENV, 32, skip_forced=True, options=options)
    for batch in (inside, outside):
        batch.reset(seeds=seeds_from(0, 32))
    for _ in range(30):
        actions = inside.agent_actions("heuristic")
        for batch in (inside, outside):
            batch.step(actions)
        for name, array in inside.buffers.arrays().items():
            assert np.array_equal(array, outside.buffers.arrays()[name]), name
        for batch in (inside, outside):
            batch.reset(batch.buffers.ended)
    assert max(agent.rows) > 16 and len(calls) == 2 * 30 * 32


def test_a_saved_state_holds_the_fights_so_it_needs_no_agent():
    first, agent = open_batch(ENV, 4, options={"combat": QUICK_SEARCH}), Counting()
    first.reset(seeds=seeds_from(0, 4))
    for _ in range(12):
        first.step(first.agent_actions("heuristic"))
    second = open_batch(ENV, 4, options={"combat": agent})
    second.set_state(first.get_state())
    assert second.render(0) == first.render(0) == copy.deepcopy(first).render(0)
    assert second.run(0).floor > 1 and not agent.rows


def test_a_step_that_is_interrupted_in_a_fight_asks_for_a_reset():
    agent = Counting()
    batch = open_batch(ENV, 1, options={"combat": agent})
    batch.reset()
    agent.interrupt = True
    with pytest.raises(KeyboardInterrupt):
        for _ in range(10):
            batch.step(batch.agent_actions("heuristic"))
    with pytest.raises(SparringError, match="interrupted in a fight"):
        batch.step(np.zeros((1, 1, 1), int))
    batch.reset()
    assert "Neow" in batch.render(0)


@given(seeds, st.sampled_from([0, 20]))
def test_any_play_that_is_bound_for_the_heart_gets_its_keys(seed, ascension):
    run = slay.Run(seed, ascension, 4)
    for _ in wander(run, seed):
        pass
    assert run.act == 4


@given(seeds)
def test_each_candidate_describes_a_distinct_legal_choice(seed):
    for run in wander(slay.Run(seed, 0, 2), seed):
        menu, seen = slay.macro.menu(run), seen_in(run)
        assert set(menu) <= set(run.legal()) and len(set(menu)) == len(menu) > 0
        assert "key" not in menu and (seen["hp"], seen["floor"]) == (run.state()["hp"], run.floor)
        for text, candidate in zip(menu, seen["candidates"], strict=True):
            assert candidate["kind"].removeprefix("drink_") == text.split()[0]
            if text.startswith("buy_"):
                after = run.copy()
                after.apply(text)
                assert after.state()["gold"] >= seen["gold"] + candidate["gold"] >= 0


def test_a_grid_offers_each_different_card_once_with_its_copies():
    run = slay.Run(0)
    while run.screen != "map":
        run.apply(run.heuristic())
    run.set_hero({"deck": ["Strike_R"] * 3 + ["Strike_R+1", "Bash"], "potions": [None] * 3})
    run.meet_event("Purifier")
    run.apply("event 0")
    picks = [(each["use"], each["card"], each["copies"]) for each in seen_in(run)["candidates"]]
    assert picks == [("lose", "Strike", 4), ("lose", "Strike", 4), ("lose", "Bash", 1)]


@given(seeds)
def test_a_path_summary_agrees_with_a_walk_of_the_map(seed):
    run = slay.Run(seed)
    while run.screen != "map":
        run.apply(run.heuristic())
    rooms = {(x, y): (symbol, exits) for x, y, symbol, exits in run.act_plan()["map"]}
    for candidate in (each for each in seen_in(run)["candidates"] if "path" in each):
        reached, nearest = {candidate["column"] - 1}, {}
        for y in range(15):
            nearest = {rooms[x, y][0]: y for x in reached} | nearest
            reached = {to for x in reached for to in rooms[x, y][1]}
        path = candidate["path"]
        assert path["nearest"] == {room: nearest.get(room, 15) for room in "MER$?"}
        assert path["cautious"]["E"] <= path["bold"]["E"] + 5 and path["bold"]["M"] >= 100


def test_the_text_lists_the_actions_and_then_the_ending():
    env = gym.make(ENV, render_mode="ansi", combat="random")
    env.reset(seed=0)
    assert "3: Accept: lose Burning Blood" in env.render()
    while not env.step(0)[2]:
        assert "\n0: " in env.render()
    assert env.render().startswith("You died on floor")


def test_the_search_agent_with_a_policy_is_that_policy_with_the_search_fighting():
    policy = pretrained_folder(ENV)
    named = evaluate(f"{QUICK_SEARCH}+policy={policy}", ENV, 4, rival="heuristic")
    spelled = evaluate("pretrained", ENV, 4, options={"combat": QUICK_SEARCH})
    assert named["options"] == spelled["options"] and named["mean_turns"] == spelled["mean_turns"]
    alone = evaluate("heuristic", ENV, 4)
    assert named["compare"]["result"]["mean_turns"] == alone["mean_turns"]
    with pytest.raises(SparringError, match="combat=search"):
        evaluation.load_agent("search", env=gym.make(ENV))


@pytest.mark.slow
def test_beside_its_own_fighter_the_pretrained_policy_beats_the_heuristic():
    options = {"combat": "pretrained", "final_act": 4}
    lead = compare(
        *(play(agent, ENV, 200, options=options) for agent in ("pretrained", "heuristic"))
    )
    assert lead["win_rate_ci95"][0] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"combat": "serch"}, "combat must be an agent.*'search'"),
        ({"combat": 3}, "not an agent"),
        ({"combat": None}, "not an agent"),
        ({"combat": pretrained_folder(ENV)}, "trained on slay/Run-v4"),
        ({"combat": "search+budget=-1"}, "budget"),
        ({"final_act": [3, 5]}, "final_act"),
        ({"final_act": []}, "final_act"),
        ({"ascension": 21}, "ascension"),
        ({"character": "hermit"}, "ironclad, silent, defect or watcher"),
        ({"character": "silent", "combat": pretrained_folder(COMBAT)}, "ironclad.*silent"),
        ({"rng_fix": "yes"}, "rng_fix"),
        ({"first_bosses": ["Hexaghost", "Slime Boss"]}, "one boss of each act"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(SparringError, match=cause):
        gym.make(ENV, **options)


def test_an_illegal_move_by_the_combat_agent_is_named():
    with pytest.raises(SparringError, match="combat agent"):
        play("heuristic", ENV, 1, options={"combat": lambda observation, mask: 1000})


@pytest.mark.parametrize("character", CHARACTERS[1:])
def test_each_character_plays_the_very_runs_that_it_does_in_the_combat_env(character):
    options = {"character": character, "rng_fix": True, "first_bosses": "hexaghost"}
    theirs = play("heuristic", COMBAT, 12, options=options)
    for combat in ("heuristic", Counting()):
        ours = play("heuristic", ENV, 12, options=options | {"combat": combat})
        for stat in ("score", "turns", "encounter"):
            assert ours.stat(stat).tolist() == theirs.stat(stat).tolist(), stat


@pytest.mark.parametrize(
    ("character", "card", "relic"),
    [
        ("The Silent", "Neutralize", "Ring of the Snake"),
        ("DEFECT", "Zap", "Cracked Core"),
        ("watcher", "Eruption", "Pure Water"),
    ],
)
def test_the_observation_and_the_text_follow_the_character(character, card, relic):
    env = gym.make(ENV, character=character, render_mode="ansi")
    seen = decode_run_observation(env.reset(seed=0)[0])
    assert seen["deck"][card] == 1 and relic in seen["relics"]
    assert seen["candidates"][3]["relic"] == relic and f"lose {relic}" in env.render()
    with pytest.raises(SparringError, match="character=ironclad"):
        env.reset(options={"character": "ironclad"})


@pytest.mark.parametrize(("character", "name"), [("ironclad", None), ("watcher", "Zap")])
def test_another_characters_card_is_counted_in_row_0(character, name):
    run = slay.Run(0, character=character, two_option_neow=True)
    run.apply("event 1")
    run.set_hero({"deck": ["Zap", "Zap", "Catalyst+1"]})
    run.meet_event("Purifier")
    run.apply("event 0")
    layout = run_schema.schema_for(character)
    seen = np.frombuffer(slay.macro.observation(run), layout.LAYOUT)[0]
    assert (seen["deck"][0].tolist(), seen["deck"].sum()) == ([2, 1], 3)
    assert seen["candidates"]["copies"][:3].tolist() == [2, 1, 0]
    assert (layout.NAMES["card"][seen["candidates"]["card"][0]] or None) == name


def test_the_layout_of_version_4_never_changes():
    described = repr((run_schema.LAYOUT.descr, sorted(run_schema.NAMES.items())))
    assert (run_schema.FEATURES, zlib.crc32(described.encode())) == (1684, 2134843294)


@pytest.mark.parametrize(
    ("env_id", "final_act", "hidden"),
    [("slay/Combat-v2", 3, True), ("slay/Combat-v2", 4, False), ("slay/Run-v4", [3, 4], False)],
)
def test_heart_wins_is_a_hidden_stat_unless_a_run_can_reach_act_4(env_id, final_act, hidden):
    assert ("heart_wins" in gym.make(env_id, final_act=final_act).batch.spec.hidden_stats) == hidden


@pytest.mark.parametrize(
    ("options", "folder"),
    [
        ({}, "pretrained_run_ironclad_heuristic"),
        ({"character": "The Silent", "combat": "heuristic"}, "pretrained_run_silent_heuristic"),
        ({"combat": "pretrained"}, "pretrained_run"),
        ({"character": "defect", "combat": "pretrained"}, "pretrained_run_defect"),
    ],
)
def test_pretrained_is_the_policy_that_learnt_beside_the_fighter(options, folder):
    bot = evaluation.load_agent("pretrained", env=gym.make(ENV, **options))
    assert (bot.name, bot.path.name) == ("pretrained", folder)


def test_with_default_options_the_pretrained_policy_beats_the_heuristic():
    assert play("pretrained", ENV, 500).win_rate > play("heuristic", ENV, 500).win_rate + 0.05
