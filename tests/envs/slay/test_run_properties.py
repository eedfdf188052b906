import random
from contextlib import suppress
from itertools import pairwise

from _sparring_native import slay
from hypothesis import given
from hypothesis import strategies as st

from envs.slay.content import CHARACTERS, table
from envs.slay.screens import action_text, screen_text

seeds = st.integers(0, 2**64 - 1)
ascensions = st.integers(0, 20)
characters = st.sampled_from(CHARACTERS)


def wander(run, rng, edits=()):
    """Yields at each screen, then chooses at random. Fights are won without being played."""
    while not run.outcome:
        yield
        if edits and run.screen == "map" and rng.random() < 0.7:
            with suppress(ValueError):
                rng.choice(edits)()
            continue
        run.skip_fight() if run.screen == "combat" else run.apply(rng.choice(run.legal()))


@given(seeds)
def test_a_seed_survives_being_written_in_any_case(seed):
    text = slay.seed_text(seed)
    assert "O" not in text
    assert slay.parse_seed(text) == slay.parse_seed(text.lower().replace("0", "o")) == seed


@given(seeds, ascensions)
def test_a_map_is_connected_and_its_paths_never_cross(seed, ascension):
    rooms = {
        (x, y): (room, exits) for x, y, room, exits in slay.Run(seed, ascension).act_plan()["map"]
    }
    edges = sorted((y, x, to) for (x, y), (_, exits) in rooms.items() for to in exits)
    assert {(to, y + 1) for y, _, to in edges} == {place for place in rooms if place[1] > 0}
    assert all(a[2] <= b[2] for a, b in pairwise(edges) if a[0] == b[0])
    for (_, y), (room, exits) in rooms.items():
        assert bool(exits) == (y < 14)
        assert room == {0: "M", 8: "T", 14: "R"}.get(y, room)
        assert y >= 5 or room not in "ER"


@given(seeds, ascensions, st.integers(1, 4), characters)
def test_every_screen_has_choices_that_read_well_and_a_sound_hero(seed, ascension, final_act, who):
    run = slay.Run(seed, ascension, final_act, character=who)
    for _ in wander(run, random.Random(seed)):
        state, legal = run.state(), run.legal()
        assert 0 < state["hp"] <= state["max_hp"] and state["gold"] >= 0
        assert f"floor {run.floor}" in screen_text(run)
        if run.screen != "combat":
            assert run.heuristic() in legal and len(set(legal)) == len(legal)
            assert all(action_text(run, action) for action in legal if "match" not in action)
    assert run.legal() == []


def test_a_choice_of_several_cards_names_them_all():
    run = slay.Run(0, character="watcher", two_option_neow=True)
    run.apply("event 1")
    run.set_hero({"deck": ["ThirdEye"] * 10})
    run.apply(run.legal()[0])
    run.apply(f"play {run.fight_state()['hand'].index('ThirdEye')}")
    assert action_text(run, "pick_many") == "No cards"
    assert action_text(run, "pick_many 0 2") == "Third Eye, Third Eye"


@given(seeds, ascensions, st.integers(0, 120))
def test_a_copy_plays_out_the_same(seed, ascension, steps):
    run = slay.Run(seed, ascension)
    for _ in zip(range(steps), wander(run, random.Random(seed)), strict=False):
        pass
    endings = []
    for each in (run.copy(), run):
        endings.append([each.state() for _ in wander(each, random.Random(1))] + [each.outcome])
    assert endings[0] == endings[1]


@given(seeds, ascensions, characters)
def test_the_heuristic_takes_the_keys_only_for_act_4_and_nothing_it_cannot_use(
    seed, ascension, who
):
    for final_act, keys in ((3, ""), (4, "RGB")):
        run = slay.Run(seed, ascension, final_act, character=who)
        while not run.outcome:
            run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
        state = run.state()
        assert (run.outcome, run.act) == ("win", final_act)
        assert state["keys"] == keys or (final_act == 3 and state["keys"] == "R")
        assert not {"PrismaticShard", "Frozen Eye"} & set(dict(state["relics"]))


@given(seeds, characters)
def test_no_order_of_the_editing_calls_breaks_a_run(seed, who):
    rng, run = random.Random(seed), slay.Run(seed, 20, 4, character=who)
    edits = [
        lambda: run.gain_relic(rng.choice(["Astrolabe", "Orrery", *table("relics")])),
        lambda: run.meet_event(rng.choice([*table("events")])),
        lambda: run.set_hero({"deck": rng.sample([*table("cards")], rng.randint(0, 3))}),
        lambda: run.add_card(rng.choice([*table("cards")])),
        lambda: run.allow_event(rng.choice([*table("events")]), rng.random() < 0.5),
        lambda: run.set_hero({"relics": [], "potions": [], "hp": 500, "max_hp": 500}),
    ]
    for _ in zip(range(1500), wander(run, rng, edits), strict=False):
        assert 1 <= run.act <= 4 and run.floor <= 57


def test_a_relic_gained_between_acts_does_not_skip_one():
    run = slay.Run(1)
    while run.act == 1:
        run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
    run.gain_relic("Cauldron")
    run.apply("leave")
    assert (run.act, run.screen) == (2, "map")
