"""Reading a `.run` history into the positions that its player saw, and the real ones' reviews."""

import json
from collections import Counter

import numpy as np
import pytest
from _sparring_native import slay
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.slay.content import CHARACTERS
from evaluation.advisor.advisor import Advisor
from evaluation.advisor.review import is_run, review
from evaluation.advisor.review.judge import review_floors
from evaluation.advisor.review.ledger import Ledger
from evaluation.advisor.review.run_file import read_history
from evaluation.advisor.review.sources import read_story
from tests.envs.slay.test_histories import real, written  # noqa: F401 - a fixture

STARTER = [*["Strike_R"] * 5, *["Defend_R"] * 4, "Bash"]
ACT_TWO = 17


def history(floors=6, **fields):
    """An Ironclad's, of a seed that does not give it."""
    return {
        "character_chosen": "IRONCLAD",
        "floor_reached": floors,
        "master_deck": STARTER,
        "relics": ["Burning Blood"],
        "path_per_floor": ["M"] * floors,
        "current_hp_per_floor": [80] * floors,
        "max_hp_per_floor": [80] * floors,
        "gold_per_floor": [99] * floors,
    } | fields


def ledger(**fields):
    return Ledger(read_history(history(**fields), "It"))


def held(run):
    state = run.state()
    return Counter(state["deck"]), {relic for relic, _ in state["relics"]}, state["gold"]


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from(CHARACTERS))
def test_a_history_ends_with_its_own_deck_and_relics_whatever_its_seed(seed, character):
    record = written(seed, character, 12)
    final = Counter(record["master_deck"]), {*record["relics"]}
    for played in (seed, seed + 1):
        story = read_story(record | {"seed_played": str(played)})
        assert held(story.visits[-1].run)[:2] == final
        assert [visit.hp for visit in story.visits[1:]] == record["current_hp_per_floor"]


def test_the_record_alone_gives_the_heroes_that_the_seed_gives():
    record = written(3)
    seeded, rebuilt = read_story(record), read_story(record | {"seed_played": "4"})
    assert "seed" not in str(seeded.notes) and "not follow from its seed" in str(rebuilt.notes)
    assert [held(each.run) for each in seeded.visits[1:]] == [
        held(each.run) for each in rebuilt.visits[1:]
    ]
    screens = [Counter(each.run.screen for each in s.decisions) for s in (seeded, rebuilt)]
    assert screens[1]["rewards"] == len(record["card_choices"]) and screens[1]["boss_relic"] == 1
    assert screens[0]["shop"] and not screens[1]["shop"]


def test_a_history_is_followed_from_its_seed_for_as_long_as_it_agrees():
    record = written(3)
    fight = record["damage_taken"][5]
    fight["enemies"] = "Maw"
    assert f"From floor {fight['floor']} on" in str(read_story(record).notes)


def test_the_card_that_neow_upgraded_is_told_by_the_final_deck():
    # The hero of `written` takes the second gift, and max HP changes nothing else.
    gifts = [["UPGRADE_CARD", "NONE"], ["TEN_PERCENT_HP_BONUS", "NONE"]]
    seed = next(n for n in range(999) if slay.Run(n).offer()["neow"][:2] == gifts)
    record = written(seed, "ironclad", 2) | {"neow_bonus": "UPGRADE_CARD", "neow_cost": "NONE"}
    record["master_deck"][record["master_deck"].index("Bash")] = "Bash+1"
    story = read_story(record)
    assert "seed" not in str(story.notes)
    assert held(story.visits[0].run)[0] == Counter([*STARTER[:-1], "Bash+1"])


def test_cards_that_the_game_does_not_record_are_put_down_to_their_causes():
    made = ["Anger", "Clash", "Flex", "Havoc", "Rage", "Reaper", "Feed", "Sentinel"]
    found = ledger(
        floors=20,
        neow_bonus="TRANSFORM_CARD",
        master_deck=["Bash", "Cleave+1", "Inflame", *made],
        card_choices=[{"floor": 2, "picked": "Inflame", "not_picked": []}],
        relics=["Burning Blood", "Whetstone", "Pandora's Box"],
        relics_obtained=[{"floor": 6, "key": "Whetstone"}],
        boss_relics=[{"picked": "Pandora's Box"}],
    )
    assert sorted(found.deck(0)) == sorted([*STARTER[1:], "Cleave"])
    assert "Cleave" in found.deck(5) and "Cleave+1" in found.deck(6)
    assert len(found.deck(16)) == 11 and not {*made} & {*found.deck(16)}
    assert sorted(found.deck(17)) == sorted(found.record["master_deck"])
    assert not found.belongings.guessed


def test_relics_come_and_go_on_their_floors_with_their_uses():
    event = {"floor": 4, "event_name": "Golden Idol", "cards_obtained": ["Injury"]}
    found = ledger(
        floors=18,
        neow_bonus="THREE_ENEMY_KILL",
        relics=["Black Blood", "NeowsBlessing", "Omamori"],
        relics_obtained=[{"floor": 3, "key": "Omamori"}],
        boss_relics=[{"picked": "Black Blood"}],
        event_choices=[event],
        damage_taken=[{"floor": floor, "enemies": "Cultist"} for floor in (1, 2)],
    )
    assert found.relics(0) == {"Burning Blood": None, "NeowsBlessing": 3}
    assert found.relics(16) == {"Burning Blood": None, "NeowsBlessing": 1, "Omamori": 1}
    assert [*found.relics(17)] == ["Black Blood", "NeowsBlessing", "Omamori"]
    assert "Injury" not in found.deck(4)


def test_the_agent_gets_only_the_potions_that_were_drunk_unless_the_fight_was_fatal():
    story = read_story(
        history(
            floors=4,
            current_hp_per_floor=[80, 70, 60, 0],
            potions_obtained=[
                {"floor": 1, "key": "Fire Potion"},
                {"floor": 2, "key": "Fruit Juice"},
            ],
            potions_floor_usage=[3],
            damage_taken=[{"floor": floor, "enemies": "Cultist"} for floor in (2, 3, 4)],
        )
    )
    potions = [[*filter(None, each.position.run.state()["potions"])] for each in story.battles]
    assert potions == [[], ["Fire Potion"], ["Fruit Juice"]]
    assert [(each.hp, each.hp_after) for each in story.battles] == [(80, 70), (70, 60), (60, 0)]


@pytest.mark.parametrize(
    ("fields", "outcome", "final_act"),
    [
        ({"current_hp_per_floor": [80] * 5 + [0]}, "lost", 3),
        ({"current_hp_per_floor": [80] * 5, "killed_by": "Cultist"}, "lost", 3),
        ({"killed_by": "Cultist", "ascension_level": 20}, "unfinished", 4),
        ({"campfire_choices": [{"floor": 6.0, "key": "RECALL"}]}, "unfinished", 4),
        ({"floors": 51, "victory": True}, "won", 3),
        ({"floors": 52, "victory": True, "ascension_level": 20}, "won", 3),
        ({"floors": 56, "victory": True}, "won", 4),
        ({"floors": 300, "is_endless": True}, "won", 3),
    ],
)
def test_the_ending_and_the_goal_are_read_from_the_record(fields, outcome, final_act):
    story = read_story(history(**fields))
    assert (story.outcome, story.final_act) == (outcome, final_act)


def test_the_version_that_lists_only_unknown_rooms_gets_them_all():
    path = {"path_taken": ["M", "?", "R", "?", "E"], "path_per_floor": ["$", "?"]}
    rooms = [visit.room for visit in read_story(history(5, **path)).visits]
    assert rooms == ["Neow", "fight", "shop", "campfire", "event", "elite"]


def test_what_a_mod_adds_is_named_and_left_out():
    story = read_story(
        history(
            master_deck=[*STARTER, "mod:Zing+1"],
            relics=["Burning Blood", "Honey Jar"],
            card_choices=[{"floor": 1, "picked": "mod:Zing+1", "not_picked": ["Anger"]}],
            damage_taken=[{"floor": 1, "enemies": "mod:Ogre"}],
        )
    )
    assert all(name in str(story.notes) for name in ("mod:Zing", "Honey Jar", "mod:Ogre"))
    assert held(story.visits[-1].run)[:2] == (Counter(STARTER), {"Burning Blood"})
    assert not story.battles and not story.decisions


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (history(character_chosen="HERMIT"), "'HERMIT', a character that a mod adds"),
        (history(master_deck="Bash"), "master_deck"),
        (history(damage_taken=[{"floor": "one"}]), r"damage_taken\[0\].floor"),
        (history(shop_contents=[7]), "damaged run history"),
        (history(relics=["Anchor"] * 2001), "length <= 2000"),
        ({"map_point_history": []}, "Slay the Spire 2"),
        ({}, "character_chosen"),
    ],
)
def test_a_bad_history_is_refused_with_its_cause(content, said, tmp_path):
    (path := tmp_path / "1.run").write_text(json.dumps(content))
    with pytest.raises(SparringError, match=said):
        review(path)


def test_a_file_is_known_by_its_content_in_any_encoding_and_may_hold_several(tmp_path):
    runs = [{"event": history(floors, killed_by="Sph\xe8re")} for floors in (1, 2, 3)]
    (path := tmp_path / "runs.json").write_text(json.dumps(runs, ensure_ascii=False), "cp1252")
    assert is_run(path) and not is_run({"deck": ["Bash"]}) and not is_run(tmp_path / "none.toml")
    assert [read_story(path, number=n).visits[-1].floor for n in (None, 2)] == [3, 2]
    with pytest.raises(SparringError, match="from 1 to 3"):
        read_story(path, number=4)


def auc(scores, won):
    """The chance that a won run scores above a lost one."""
    gaps = np.subtract.outer(scores[won], scores[~won])
    return float(np.mean(gaps > 0) + np.mean(gaps == 0) / 2)


def separation(records, advisor):
    """By measure, at the start of Act 2: the AUC, and the AUCs of 2,000 bootstrap samples."""
    rows = []
    for record in records:
        # One goal for all, since the goal that a run shows would tell how far it got.
        story = read_story(record, final_act=4)
        if len(story.visits) > ACT_TWO + 1:
            floor, hero = review_floors(story, advisor)[ACT_TWO], story.visits[ACT_TWO].run.state()
            rows.append((story.outcome == "won", floor.win_chance, floor.hp, len(hero["relics"])))
    won, *measures = np.array(rows).T
    won, samples = won > 0, np.random.default_rng(0).integers(len(rows), size=(2000, len(rows)))
    print(f"{len(rows)} runs, {won.sum()} won, mean chance {measures[0].mean():.2f}")
    found = {}
    for name, scores in zip(("chance", "HP", "relics"), measures, strict=True):
        found[name] = np.array([auc(scores[sample], won[sample]) for sample in samples])
        ends, lead = (
            np.quantile(x, [0.025, 0.975]) for x in (found[name], found["chance"] - found[name])
        )
        print(f"{name}: AUC {auc(scores, won):.3f} {ends.round(3)}, behind by {lead.round(3)}")
    return found


@pytest.mark.slow
def test_the_chance_at_the_start_of_act_two_separates_real_wins_from_losses(real):  # noqa: F811
    assert np.quantile(separation(real.values(), Advisor())["chance"], 0.025) > 0.5


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_every_real_history_is_reviewed(real):  # noqa: F811
    advisor = Advisor()
    for name, record in real.items():
        found = review(record, advisor, budget=0.001)
        assert (found.outcome == "won") == record["victory"], name
        assert found.floors[-1].floor >= record["floor_reached"] - 2, name
        assert found.choices and found.fights and "seed" not in str(found.notes), name
