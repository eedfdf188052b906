"""What a replay says of Slay, against the same game played with no recording."""

import numpy as np
import pytest
from _sparring_native import slay

import evaluation
from envs.pictures.palette import INK
from envs.registry import make_batch
from envs.slay import schema
from envs.slay.content import card_name, name_of, table
from envs.slay.play import TextGame
from envs.slay.view import View
from evaluation.replays.recording import TextRecording

COMBAT, RUN, CLIMB = "slay/Combat-v2", "slay/Run-v4", "slay/Climb-v0"


def record(env, agent="heuristic", seed=0, **options):
    return evaluation.record_game(env, agent, seed=seed, options=options)


def started(env, seed=0, **options):
    batch = make_batch(env, 1, **options)
    batch.reset(seeds=np.array([seed], np.uint64))
    return batch


def chapters(replay):
    rows = {}
    for story in filter(None, (position.story for position in replay.positions())):
        for title, cells in story.chapters.items():
            rows.setdefault(title, {}).update(cells)
    return rows


def moves(replay):
    return [move for position in replay.positions() for move in position.moves]


def words(picture):
    return [shape[3] for shape in picture.shapes if shape[0] == "text"]


def ringed(picture):
    """For each of a move's rings, the words inside it."""
    texts = [shape[1:4] for shape in picture.shapes if shape[0] == "text"]
    rings = [shape[1:5] for shape in picture.shapes if shape[0] == "rect" and shape[7] == INK]
    return [
        {text for x, y, text in texts if left < x < left + width and top < y < top + height}
        for left, top, width, height in rings
    ]


def lone_fight(**fight):
    return started(COMBAT, fight={"encounter": "Two Louse", **fight}).view(0)


@pytest.fixture(scope="module")
def first_act():
    return record(RUN, seed=3, final_act=1)


def test_each_floor_has_its_enemy_its_hp_and_the_cards_taken_and_passed_over(first_act):
    batch, rows, hp, rewards = started(RUN, 3, final_act=1), chapters(first_act), {}, 0
    while not batch.buffers.ended[0]:
        run, action = batch.run(0), batch.agent_actions("heuristic")
        row, move = rows[f"Floor {run.floor}"], slay.macro.menu(run)[action.item()]
        hp[run.floor] = run.state()["hp"]
        if move.startswith("card"):
            offered = [card_name(card) for card in run.offer()["cards"][0]]
            taken = offered.pop(int(move[-1]))
            assert taken in row["Taken"] and all(card in row["Passed over"] for card in offered)
            assert run.floor == 0 or name_of("encounters", run.encounter) in row["Room"]
            rewards += 1
        batch.step(action)
    hp[batch.run(0).floor] = batch.run(0).state()["hp"]
    assert rewards > 3 and [*rows] == [f"Floor {floor}" for floor in hp]
    for floor in range(1, len(hp)):
        row = rows[f"Floor {floor}"]
        assert row["HP"].startswith(f"{hp[floor]}/")
        assert int(row["Change"] or 0) == hp[floor] - hp[floor - 1]


def test_a_runs_fights_are_the_moves_that_its_fighter_makes_in_the_whole_game(first_act):
    whole = [move.name for move in moves(record(CLIMB, seed=3, final_act=1))]
    assert [move.name for move in moves(first_act)] == [name for name in whole if name != "Move on"]
    fighters = {move.player for move in moves(first_act) if move.name.startswith("Play ")}
    assert fighters == {"heuristic"} and "heuristic" in first_act.header.sides[0].note


def test_the_map_shows_the_route_that_was_walked(first_act):
    columns = [int(move.name[7]) for move in moves(first_act) if move.name.startswith("Column")]
    last = first_act.picture(-1)
    (route,) = [shape[1] for shape in last.shapes if shape[0] == "line" and shape[2] == INK]
    x_of = {shape[3]: shape[1] for shape in last.shapes if shape[0] == "text"}
    assert len(columns) == 15 and route[:30:2] == [x_of[str(column)] for column in columns]


@pytest.mark.parametrize(
    ("env", "character"),
    [(COMBAT, "ironclad"), (COMBAT, "silent"), (RUN, "defect"), (CLIMB, "watcher")],
)
def test_a_recorded_game_ends_as_it_does_unrecorded_and_says_why(env, character):
    agent = "heuristic" if character == "ironclad" else "random"
    replay = record(env, agent, character=character, final_act=1)
    assert evaluation.play_back(replay) and replay.header.sides[0].name == character.title()
    ending, shown = replay.ending, " ".join(words(replay.picture(-1)))
    assert f"floor {ending.stats['floor']:.0f}" in ending.reason
    assert ending.stats["encounter"] in ending.reason
    assert ending.reason.startswith("Beat" if ending.outcomes == [1] else "Killed by")
    # Burning Blood heals after the last move, and the last picture has that.
    assert f" {ending.stats['hp']:.0f}/" in shown


def test_the_heuristics_choices_between_fights_are_shown_as_its_own():
    replay = record(COMBAT, final_act=1)
    paths = [move for move in moves(replay) if move.name.startswith("Column")]
    # The game starts in the first of the map's 15 rows.
    assert len(paths) == 14
    assert {move.player for move in paths} == {"heuristic"}


def test_a_lone_fight_has_a_chapter_for_each_turn():
    replay = record(COMBAT, fight={"encounter": "Cultist", "deck": ["Bludgeon"], "relics": []})
    rows = chapters(replay)
    assert replay.header.chapter_name == "Turn" and [*rows] == ["Turn 1", "Turn 2"]
    assert [row["Played"] for row in rows.values()] == ["Bludgeon"] * 2
    assert replay.ending.reason == "Beat Cultist on turn 2, with 80/80 HP."


def test_copies_of_a_card_are_one_move_unless_they_differ():
    replay = record(COMBAT, "pretrained", fight={"encounter": "Cultist", "deck": {"Strike": 5}})
    (first,) = replay[0].moves
    assert [name for name, _ in first.top] == ["Play Strike on Cultist (0)", "End turn"]
    assert sum(chance for _, chance in first.top) == pytest.approx(1, abs=1e-3)
    assert first.win_chance is None and "full HP" in first.value_name

    view = lone_fight(deck={"Defend": 7}, relics=["Snecko Eye"])
    costs = view.run.fight_state()["costs"]
    names = [view.action_words(at * schema.MONSTER_SLOTS) for at in range(7)]
    assert names == [f"Play Defend (cost {cost})" for cost in costs]


def test_a_pick_is_named_for_what_it_does():
    view = lone_fight(deck=["Armaments", "Bash", "Defend"])
    view = view.after(f"play {view.run.fight_state()['hand'].index('Armaments')}")
    assert {*map(view.move_words, view.run.legal())} == {"Upgrade Bash", "Upgrade Defend"}


def test_the_card_or_potion_that_is_played_is_marked_with_its_target():
    view = lone_fight(deck=["Bash", "Defend"], potions=["Block Potion", "Fire Potion"])
    bash = view.run.fight_state()["hand"].index("Bash")
    second = f"{view.seen['monsters'][1]['monster']} (1)"
    for move, source in ((f"play {bash} 1", "Bash"), ("potion 1 1", "Fire Potion")):
        played, target = ringed(view.picture(move=move))
        assert source in played and second in target and not {"Defend", "Block Potion"} & played
    (defend,) = ringed(view.picture(move=f"play {1 - bash}"))
    assert "Defend" in defend and ringed(view.picture(move="end")) == [{"End turn"}]
    assert ringed(view.picture()) == []


def test_any_number_of_relics_and_cards_is_shown_in_the_picture_and_as_text():
    relics, cards = [*table("relics")][1:70], [*table("cards")][1:90]
    run = slay.Run(0)
    while run.screen != "map":
        run.apply(run.heuristic())
    run.set_hero({"relics": [[relic, 0] for relic in relics], "deck": cards})
    names = {name_of("relics", relic) for relic in relics}
    on_map, in_fight = View(run), View(run).after(run.legal()[0])
    assert names | {*map(card_name, cards)} <= {*words(on_map.picture())}
    for view in (on_map, in_fight):
        shown = " ".join(words(view.picture()))
        assert all(name in shown and name in view.facts()["Relics"] for name in names)


def test_a_value_is_a_chance_of_winning_only_where_it_is_one():
    def of(env, **options):
        made = moves(record(env, "pretrained", final_act=1, max_decisions=6, **options))
        return made[0], next(move for move in made if move.name.startswith("Play "))

    for choice, play in (of(RUN, combat="pretrained"), of(CLIMB)):
        assert 0.5 < choice.win_chance <= 1 and choice.value is None
        assert play.win_chance is None and "full HP" in play.value_name and play.top
    choice, play = of(RUN)
    assert choice.win_chance is None and "Return" in choice.value_name and not play.top


def test_the_search_shows_the_line_that_it_then_plays_and_chooses_as_it_would_unrecorded():
    options = {"combat": "search+budget=150", "max_decisions": 8}
    replay = record(RUN, "search+budget=150", **options)
    made = moves(replay)
    assert max(len(move.line) for move in made) > 2 and made[0].win_chance > 0.1
    for at, move in enumerate(made):
        assert move.line == [later.name for later in made[at : at + len(move.line)]]
    assert evaluation.play_back(replay)


@pytest.mark.parametrize(
    ("deck", "ending"),
    [({"Finesse": 2}, "cap on decisions"), ({"Omniscience+": 60}, "more than 32 cards")],
)
def test_a_fight_that_is_cut_short_says_so(deck, ending):
    options = {"character": "watcher", "fight": {"encounter": "Hexaghost", "deck": deck}}
    replay = record(COMBAT, lambda _, mask: mask.argmax(), max_decisions=50, **options)
    assert ending in str(replay.ending) and ending in " ".join(words(replay.picture(-1)))


def test_a_game_in_the_terminal_has_floors_and_marks_too():
    def ask(menu):
        return [*range(menu.least)]

    recording = TextRecording(TextGame("1"), COMBAT, {}, ask, every_step=True)
    for _ in range(40):
        recording.step()
    recording.end()
    replay = recording.replay
    assert " turn" in chapters(replay)["Floor 1"]["Room"]
    assert all(ringed(replay.picture(step)) for step in range(40))
