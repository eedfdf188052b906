import copy
import json
import math
from pathlib import Path

import pytest
from _sparring_native import tank as native
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.records import read_records
from envs.tank.conformance import check_file, check_round, play_turn, start_round
from envs.tank.schema import SAMPLE_BOTS
from harnesses.tank.rows import BOT, INTENT, named, read_setup

DATA = Path(__file__).parent / "data"
ROUNDS = {record["id"]: record for record in read_records(DATA / "rounds.jsonl.gz")}


def arena(*bots, side=800, cooling=0.1):
    """Each bot is (x, y, heading), or that and its energy. Their guns are cool."""
    engine = native.Round(read_setup(side, side, cooling, 450), 0)
    for number, (x, y, heading, *energy) in enumerate(bots, 1):
        engine.add((number, *(energy or [100]), x, y, *[heading] * 3, *[0] * 6), False)
    return engine


def intent(**fields):
    return tuple((INTENT | fields).values())


def kinds(engine):
    return [event["type"] for event in engine.events()]


@pytest.mark.parametrize("name", ROUNDS)
def test_a_recorded_round_replays(name):
    assert check_round(ROUNDS[name]) is None


@pytest.mark.slow
def test_every_recorded_round_replays(reference_dir):
    verdicts = list(check_file(reference_dir / "tank" / "rounds.jsonl.gz"))
    assert len(verdicts) >= 62 and all(verdict.exact for verdict in verdicts)


@pytest.mark.parametrize(
    ("field", "edit"),
    [
        (
            "].x",
            lambda r: r["turns"][50]["bots"][0].__setitem__(2, r["turns"][50]["bots"][0][2] + 3e-9),
        ),
        ("events", lambda r: next(turn for turn in r["turns"] if turn["events"])["events"].pop()),
        ("over", lambda r: r["turns"].pop()),
        ("over", lambda r: r["turns"].append(r["turns"][-1])),
        ("survival", lambda r: r["scores"][0].update(survival=1)),
        ("winners", lambda r: r["winners"].clear()),
    ],
    ids=["place", "event", "short", "long", "score", "winner"],
)
def test_a_changed_record_differs(field, edit):
    record = copy.deepcopy(ROUNDS["r38"])
    edit(record)
    assert field in check_round(record).field


def test_a_recorded_shot_can_only_choose_among_the_engines_own_scans():
    record = copy.deepcopy(ROUNDS["r60"])
    for turn in record["turns"]:
        for event in turn["events"]:
            if event["type"] == "BulletFiredEvent":
                event["bullet"][5] += 1e-6
    assert check_round(record).field.endswith("bullet.direction")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r: r.pop("start"), "'start' is missing"),
        (lambda r: r["setup"].update(arenaWidth=10), "width is 10"),
        (lambda r: r["start"][0].pop(), "12 values"),
        (lambda r: r["start"].append(r["start"][0]), "Two bots have the id"),
        (lambda r: r["start"][0].__setitem__(4, math.nan), "finite"),
        (lambda r: r["turns"][5]["intents"][0].__setitem__(0, 9), "no bot 9"),
        (lambda r: r["turns"][5]["intents"][0].__setitem__(1, "fast"), "wrong form"),
        (lambda r: r["turns"].clear(), "no turns"),
    ],
    ids=["key", "arena", "row", "twins", "nan", "unknown", "text", "empty"],
)
def test_a_malformed_record_is_named(tmp_path, edit, message):
    record = copy.deepcopy(ROUNDS["r21"])
    edit(record)
    (path := tmp_path / "round.json").write_text(json.dumps(record))
    with pytest.raises(SparringError, match=f"record 1, cannot be replayed.*{message}"):
        list(check_file(path))


def test_bots_that_start_on_each_other_are_parted():
    engine = arena((400, 400, 0), (410, 400, 0))
    engine.play_turn()
    first, second = (named(BOT, row) for row in engine.bots())
    assert (first["x"], first["energy"], second["energy"]) == (400, 99.4, 99.4)
    assert (second["x"], second["y"]) != (410, 400)


def test_a_kill_scores_only_the_energy_left_and_no_bot_hears_of_it():
    engine = arena((100, 400, 0), (300, 417.9, 0, 5), (700, 700, 0))
    engine.intend(1, intent(firepower=3))
    while "BulletHitBotEvent" not in kinds(engine):
        engine.play_turn()
        engine.intend(1, intent())
    score = engine.score(1)
    assert (score["bulletDamage"], score["bulletKillBonus"], score["survival"]) == (5, 1, 50)
    assert not engine.over and "BotDeathEvent" in kinds(engine)
    assert all(
        event["type"] != "BotDeathEvent" for bot in (1, 2, 3) for event in engine.events_for(bot)
    )


@settings(max_examples=400)
@given(st.floats(0, 360), st.floats(-45, 45), st.floats(40, 1300), st.floats(-30, 75))
def test_the_radar_sees_what_its_sector_touches(heading, sweep, distance, offset):
    bearing = heading + offset * math.copysign(1, sweep)
    way = math.cos(math.radians(bearing)), math.sin(math.radians(bearing))
    place = 2500 + distance * way[0], 2500 + distance * way[1]
    engine = arena((2500, 2500, heading), (*place, 0), side=5000)
    engine.intend(1, intent(radarTurnRate=sweep, rescan=True))
    engine.play_turn()
    # The distance from the bot's centre to the sector, in the sector's own frame.
    outside = math.radians(max(-offset, offset - abs(sweep), 0))
    reach = min(distance * math.cos(outside), 1200)
    gap = math.hypot(distance * math.cos(outside) - reach, distance * math.sin(outside))
    if abs(gap - 18) > 1e-6:
        assert ("ScannedBotEvent" in kinds(engine)) == (gap < 18)


rates = st.floats(allow_nan=False)
intents = st.tuples(*[rates] * 5, *[st.booleans()] * 5)


@given(st.integers(0, 2**64 - 1), st.integers(2, 40), st.lists(intents, min_size=1, max_size=6))
def test_any_intents_keep_the_limits(seed, count, asked):
    engine = native.Round(read_setup(400, 450, 3, 5), seed)
    for index in range(count):
        engine.add_at_random(index % 5 == 4)
    before = {row[0]: named(BOT, row) for row in engine.bots()}
    while not engine.over and engine.turn < 30:
        engine.play_turn()
        for bot in (named(BOT, row) for row in engine.bots()):
            last = before[bot["id"]]
            assert 18 - 1e-9 <= bot["x"] <= 382 + 1e-9 and 18 - 1e-9 <= bot["y"] <= 432 + 1e-9
            assert math.dist((bot["x"], bot["y"]), (last["x"], last["y"])) <= 8 + 1e-9
            assert abs(bot["turnRate"]) <= 10 and abs(bot["gunTurnRate"]) <= 20
            assert 0 <= bot["radarDirection"] <= 360 and math.isfinite(bot["energy"])
            before[bot["id"]] = bot
            engine.intend(bot["id"], asked[(bot["id"] + engine.turn // 7) % len(asked)])


def test_a_full_arena_and_a_finished_round_refuse_more():
    engine = native.Round(read_setup(400, 400, 0.1, 450), 0)
    for _ in range(64):
        engine.add_at_random(False)
    with pytest.raises(ValueError, match="no room"):
        engine.add_at_random(False)
    alone = arena((100, 100, 0))
    alone.play_turn()
    with pytest.raises(ValueError, match="is over"):
        alone.play_turn()


def share_of_intents_matched(record, bot_id, sample, seed):
    engine, answer, matched = start_round(record, seed), None, []
    bot = engine.sample_bot(bot_id, SAMPLE_BOTS.index(sample))
    for turn in record["turns"]:
        for row in turn["intents"] if answer else ():
            if row[0] == bot_id:
                matched.append(all(abs(a - b) < 1e-6 for a, b in zip(row[1:], answer, strict=True)))
        play_turn(engine, turn)
        answer = bot.answer(engine, bot_id)
    return sum(matched) / len(matched)


@pytest.mark.parametrize(
    ("sample", "recorded", "name", "least"),
    [
        ("walls", "Walls", "r12", 1),
        ("spin", "SpinBot", "r12", 1),
        ("crazy", "Crazy", "r03", 1),
        ("corners", "Corners", "r01", 1),
        ("ramfire", "RamFire", "r11", 1),
        # The real one sometimes sends two intents in a turn, which then puts it a turn behind.
        ("trackfire", "TrackFire", "r15", 0.95),
    ],
)
def test_a_sample_bot_sends_the_intents_of_the_real_one(sample, recorded, name, least):
    record = next(
        each for each in read_records(DATA / "sample_bots.jsonl.gz") if each["id"] == name
    )
    bot_id = next(int(key) for key, player in record["players"].items() if player == recorded)
    seeds = range(8 if sample == "corners" else 1)  # One of them draws the real one's corner.
    assert max(share_of_intents_matched(record, bot_id, sample, seed) for seed in seeds) >= least
