"""That each game's story tells the truth, but for Slay's."""

import math

import numpy as np
import pytest

from envs.pictures.palette import RED
from envs.registry import GAMES, make_batch
from envs.royale.schema import encode_action
from envs.standings import Lead, ranking
from evaluation import record_game
from tests.envs.pictures.test_games import words
from tests.envs.toys import seeds_from


class Told:
    """A game between built-in agents, or of given actions, with all that its teller said."""

    def __init__(self, env_id, *agents, seed=0, **options):
        self.batch = make_batch(env_id, 1, **options)
        self.teller = GAMES[env_id].teller()(self.batch, ["a"] * self.batch.spec.seats, 0)
        self.batch.reset(seeds=seeds_from(seed, 1))
        self.agents, self.out, self.beats = agents, self.batch.buffers, [self.teller.beat()]

    def choices(self):
        actions = self.batch.agent_actions(self.agents[0])
        if len(self.agents) > 1:
            actions[0, 1:] = self.batch.agent_actions(self.agents[1])[0, 1:]
        return actions

    def step(self, actions=None):
        if self.out.ended[0]:
            self.batch.reset()
        else:
            self.batch.step(self.choices() if actions is None else np.array(actions))
        self.beats.append(self.teller.beat())

    def to_the_end(self):
        while not (self.out.ended[0] and self.out.game_over[0]):
            self.step()
        return self

    def marks(self, actions):
        """The shapes that these actions, by seat, add to the picture."""
        plain = len(self.teller.picture({}).shapes)
        return self.teller.picture({s: np.array(a) for s, a in actions.items()}).shapes[plain:]

    @property
    def moments(self):
        return [moment.text for beat in self.beats for moment in beat.moments]

    @property
    def chapters(self):
        return {title: row for beat in self.beats for title, row in beat.chapters.items()}


@pytest.mark.parametrize("env_id", [i for i in GAMES if not i.startswith(("slay", "harness"))])
def test_every_game_has_charts_chapters_facts_and_a_reason_whoever_plays(env_id):
    replay = record_game(env_id, "random", "random", options={"max_decisions": 3})
    story = replay[0].story
    assert story.charts and story.chapters and story.facts and len(story.seats) == replay.seats
    assert all(len(levels) == replay.seats for levels in story.charts.values())
    assert replay.ending.reason.startswith("It stopped")
    drawn = replay.picture(0)
    colours = {field for shape in drawn.shapes for field in shape if isinstance(field, str)}
    for seat, side in enumerate(replay.header.sides):
        assert side.name + " (you)" * (seat == 0) in words(drawn) and side.colour in colours


def test_a_close_race_changes_its_leader_only_on_a_clear_lead():
    lead, race = Lead("ships", 5), [[10, 10], [14, 10], [20, 10], [99, 105], [99, 120], [0, 120]]
    assert [[m.seat for m in lead.moments(each)] for each in race] == [[], [], [0], [], [1], []]
    assert ranking([70.01, 70.04]) == "70.04 for Seat 1 and 70.01 for Seat 0"


def test_two_dead_tanks_are_explained_by_the_servers_score():
    told = Told("tank/Duel-v0", "crazy", "spin").to_the_end()
    first, second = (f"{told.batch.report(0, seat).score['total']:.0f}" for seat in (0, 1))
    reason = told.teller.reason()
    assert reason.startswith("Both tanks were destroyed")
    assert f"{second} for Seat 1 and {first} for Seat 0" in reason
    assert {f"Score {first}", f"Score {second}"} <= {*words(told.teller.picture({}))}


def test_a_melee_has_a_chapter_for_each_death():
    told = Told("tank/Melee-v0", "spin", width=400, height=400).to_the_end()
    dead = [f"Seat {seat}" for seat, row in enumerate(told.batch.position(0)[0]) if row[1] < 0]
    assert sorted(", ".join(r["Destroyed"] for r in told.chapters.values()).split(", ")[1:]) == dead


def test_a_battle_shows_its_round_and_adds_up_its_rounds():
    told = Told("tank/Duel-v1", "spin", "walls", rounds=3, width=400, height=400, gun_cooling=3)
    winners = []
    while not (told.out.ended[0] and told.out.game_over[0]):
        told.step()
        if told.out.ended[0]:
            winners.append(f"Seat {told.out.reward_terms[0, :, 0].argmax()}")
            assert f"Round {len(winners)} of 3" in words(told.teller.picture({}))
    rows = told.chapters.values()
    assert [row["Won by"] for row in rows] == winners
    scores = np.array([row["Score"].split(" / ") for row in rows], int).sum(axis=0)
    assert told.beats[-1].charts["Score"] == pytest.approx(scores, abs=2)
    assert f"{winners.count('Seat 0')} for Seat 0" in told.teller.reason().partition("won")[2]


def test_a_tanks_arrow_points_where_it_then_drives():
    told = Told("tank/Duel-v0", width=5000, height=5000)
    for _ in range(8):
        told.step([[[0, 0, 0], [8, 0, 0]]])
    (_, (x, y, to_x, to_y), *_), _ = told.marks({0: [0, 0, 0], 1: [8, 0, 0]})
    before = told.batch.position(0)[0][0]
    told.step([[[0, 0, 0], [8, 0, 0]]])
    after = told.batch.position(0)[0][0]
    driven = math.atan2(after[3] - before[3], after[2] - before[2])
    assert math.atan2(y - to_y, to_x - x) == pytest.approx(driven, abs=0.1)
    assert told.batch.plan(0, 0, np.array([999, 9, 9])) == [None, None]


def test_holding_fire_is_one_move_whatever_the_aim():
    told = Told("tank/Duel-v1", "expert")
    while not (told.out.acting[0, 0] and told.out.routes[0, 0]):
        told.step()
    assert {told.teller.move_name(0, np.array([0, aim, 0])) for aim in (0, 9)} == {"Hold fire"}
    assert told.marks({0: [0, 9, 0]}) == [] != told.marks({0: [0, 9, 4]})


@pytest.mark.parametrize("agents", [("heuristic", "starter"), ("random",)])
def test_the_launches_that_are_marked_are_those_that_the_rules_then_make(agents):
    told, count = Told("orbit/FourPlayer-v1", *agents, seed=3), 0
    for _ in range(40):
        first, actions = told.batch.game(0).observation()["next_fleet_id"], told.choices()
        marked = told.batch.launches(0, dict(enumerate(actions[0])))
        told.step(actions)
        seen, count = told.batch.game(0).observation(), count + len(marked)
        assert seen["next_fleet_id"] - first == len(marked)
        for number, _, _, _, angle, source, ships in seen["fleets"]:
            assert number < first or marked[number - first][:3] == (source, angle, ships)
        assert told.beats[-1].charts["Ships"] == told.batch.game(0).scores()
    assert count > 2


@pytest.mark.parametrize(
    ("agents", "options", "start"),
    [
        (("heuristic", "noop"), {}, "only Seat 0 had any planet or fleet left"),
        (("heuristic", "noop"), {"max_turns": 30}, "Time ran out after turn 30, and the most"),
        (("heuristic", "noop"), {"knockout": 2}, "The option knockout ended it"),
        (("noop",), {"max_turns": 2}, "the lead in ships was shared"),
    ],
)
def test_orbit_wars_says_how_it_ended(agents, options, start):
    told = Told("orbit/Duel-v0", *agents, seed=1, **options).to_the_end()
    assert start in told.teller.reason()
    assert f"{told.batch.game(0).scores()[0]:,}" in told.teller.reason()
    assert ("Seat 1 is out" in told.moments) == (not options)


def test_a_level_battle_goes_through_overtime_and_the_tie_break():
    told = Told("royale/Battle-v0", "noop", decision_ms=5000).to_the_end()
    assert [*told.chapters][2:] == [
        *("Double elixir", "Overtime, double elixir", "Overtime, triple elixir", "Tie-break")
    ]
    assert told.teller.reason().startswith("Overtime ended level")
    assert "A draw in the tie-break" in words(told.teller.picture({}))
    assert told.teller.sides()[1][:2] == ("Red", RED)


def test_each_crown_is_a_moment_on_the_side_where_the_picture_loses_a_tower():
    told = Told("royale/Battle-v1", "heuristic", "noop", decision_ms=2000)
    while not told.moments:
        told.step()
    (left,) = [u for u in told.batch.battle_in(0).units if u.seat and u.kind == "princess"]
    assert told.moments == [f"Red's {'right' if left.x < 9 else 'left'} tower falls"]
    assert told.to_the_end().teller.reason().startswith("Blue destroyed the king tower")


@pytest.mark.parametrize("seat", [0, 1])
def test_a_card_is_marked_on_the_tile_where_it_then_stands(seat):
    deck = ["Knight", "Giant", "Musketeer", "Valkyrie", "Wizard", "Prince", "Hog Rider", "Bomber"]
    told, action = Told("royale/Battle-v1", "noop", deck=deck), encode_action(1, 10, 2)
    while not told.batch.action_name(0, seat, action).endswith("column 2"):
        told.step()
    _, (_, x, y, width, height, *_), *_ = told.marks({seat: [action]})
    told.step([[[action * (each == seat)] for each in (0, 1)]])
    (unit,) = [unit for unit in told.batch.battle_in(0).units if unit.card]
    middle = 12 + 18 * unit.x, 12 + 18 * (32 - unit.y)
    assert (x + width / 2, y + height / 2) == pytest.approx(middle, abs=3)


def test_civ_tells_of_conquest_and_of_a_tie():
    told = Told("civ/Duel-v0", "expert", "heuristic", seed=1).to_the_end()
    turns = int(told.out.stats[0, 0])
    assert told.teller.reason().startswith(f"Seat 0 conquered its rival on turn {turns}")
    assert told.moments[0].endswith("go to war") and told.moments[-1] == "Seat 1 is conquered"
    assert "A tie goes" in Told("civ/Duel-v0", "expert", max_turns=1).to_the_end().teller.reason()


def test_connect_four_tells_of_threats_a_missed_win_and_the_line():
    told = Told("connect_four/Duel-v0")
    for column in (0, 0, 1, 1, 2, 2, 6, 6, 3):
        told.step([[[column], [column]]])
    assert told.moments[:3] == [
        "Seat 0 threatens column 4",
        "Seat 1 leaves a win open in column 4",
        "Seat 0 misses a win in column 4",
    ]
    assert told.teller.reason() == "Disc 9 made a line of 4 across, in columns 1, 2, 3 and 4."
    assert told.beats[0].charts["Lines still open"] == [69, 69]
