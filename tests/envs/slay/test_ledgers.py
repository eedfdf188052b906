"""What an evaluation counts by encounter and by card, against a count made move by move."""

from collections import Counter

import numpy as np
import pytest
from _sparring_native import slay

from envs.agents.loading import as_agent
from envs.registry import make_batch
from envs.slay.content import CHARACTERS, card_name, name_of
from evaluation import arena


def counted_by_hand(seeds, options):
    """The heuristic's runs in slay/Climb-v0, which shows every move."""
    batch, sums = make_batch("slay/Climb-v0", 1, **options), Counter()
    for seed in seeds:
        batch.reset(seeds=np.array([seed], np.uint64))
        hp = None
        while not batch.buffers.ended[0]:
            run, action = batch.run(0), batch.agent_actions("heuristic")
            batch.step(action)
            if run.screen == "combat":
                enemy, now = name_of("encounters", run.encounter), run.fight_state()["hp"]
                hp, died = hp or now, batch.run(0).outcome == "loss"
                if run.fight_outcome or died:
                    sums[enemy, "fights"] += 1
                    sums[enemy, "deaths"] += died
                    sums[enemy, "hp_lost"] += hp if died else hp - now
                    hp = None
            elif run.screen == "rewards":
                verb, *numbers = slay.macro.menu(run)[action.item()].split()
                rewards = [[*map(plain, cards)] for cards in run.offer()["cards"]]
                if verb in ("card", "bowl"):
                    rewards = [rewards[int(numbers[0])]]
                if verb in ("card", "bowl", "leave"):
                    sums.update((card, "offers") for cards in rewards for card in cards)
                if verb == "card":
                    sums[rewards[0][int(numbers[1])], "picks"] += 1
    return sums


def plain(card):
    return card_name(card).partition("+")[0]


def reported(results):
    sums = Counter()
    for rows in results.breakdowns().values():
        for label, row in rows.items():
            for name in row.keys() & {"fights", "deaths", "offers", "picks"}:
                sums[label, name] = row[name]
            sums[label, "hp_lost"] = round(row.get("mean_hp_lost", 0) * row.get("fights", 0))
    return sums


@pytest.mark.parametrize("character", CHARACTERS)
def test_every_env_counts_the_same_fights_and_picks_as_a_count_by_hand(character):
    options = {"character": character, "final_act": 1, "ascension": 15}
    whole = arena.play("heuristic", "slay/Climb-v0", 3, options=options)
    expected = counted_by_hand(whole.seeds, options)
    assert reported(whole) == expected
    assert {name for _, name in +expected} >= {"fights", "hp_lost", "offers", "picks"}
    assert reported(arena.play("heuristic", "slay/Run-v4", 3, options=options)) == expected


def test_each_run_of_a_slot_is_counted_once_with_its_death():
    seeds = np.arange(40, dtype=np.uint64)
    for env, options in (("slay/Combat-v2", {}), ("slay/Run-v4", {"combat": "random"})):
        with make_batch(env, 4, **options) as batch:
            results = arena.play_games(batch, as_agent("random", batch, env, None), seeds)
        rows = results.breakdowns()["encounter"]
        killers = Counter(results.spec.label("encounter", at) for at in results.stat("encounter"))
        del killers["an event"]
        assert +Counter({enemy: row["deaths"] for enemy, row in rows.items()}) == killers
        fights = sum(row["fights"] for row in rows.values())
        assert fights == results.stat("fights_won").sum() + killers.total()


def test_a_lone_fight_loses_the_hp_that_its_monster_deals():
    # A Cultist buffs itself and then attacks for 6. Burning Blood's heal does not count.
    fight = {"encounter": "Cultist", "deck": ["Carnage"], "relics": ["Burning Blood"]}
    for hp, lost, deaths in ((50, 6, 0), (4, 4, 5)):
        results = arena.play(
            "heuristic", "slay/Combat-v2", 5, options={"fight": fight | {"hp": hp}}
        )
        (row,) = results.breakdowns()["encounter"].values()
        assert (row["fights"], row["mean_hp_lost"], row["deaths"]) == (5, lost, deaths)
