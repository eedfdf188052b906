"""The bot and the test server, through the official package and real sockets."""

import asyncio
import json
from collections import defaultdict

import numpy as np
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from envs.errors import SparringError
from envs.masks import FIRST_HAND_OVER
from envs.records import read_records
from envs.registry import make_batch
from envs.tank.schema import SAMPLE_BOTS
from harnesses.tank import server as server_module
from harnesses.tank.messages import ServerSettings
from harnesses.tank.server import Server
from tests.envs.tank.test_rules import DATA
from tests.training.rounds.trainers import jobs_of
from tests.training.tank_bot.tables import QUICK, open_learner, play, replaying, scripted
from training.rounds import store
from training.tank_bot.layouts import BATTLE


def frames_of(path):
    return [line["text"] for line in read_records(path) if line["dir"] == "to_bot"]


FRAMES = frames_of(DATA / "wire.jsonl.gz")
TYPES = [json.loads(frame)["type"] for frame in FRAMES]
#: The game of one round, after the handshake.
LAST_GAME = [FRAMES[0], *FRAMES[len(TYPES) - TYPES[::-1].index("GameStartedEventForBot") - 1 :]]


def learn(folder, host, **more):
    with open_learner(folder) as learner:
        rounds = play(learner, host, **more)
    return rounds, [job.experience for job in jobs_of(learner)]


@pytest.mark.parametrize("opponents", [("spin",), ("ramfire", "corners", "trackfire")], ids=len)
def test_the_bot_sees_and_is_paid_over_the_wire_just_as_in_the_env(tmp_path, opponents):
    played = []
    server = Server(ServerSettings(**QUICK, opponent=opponents, rounds=3, seed=7), played.append)
    rounds, experiences = learn(tmp_path, server.run)
    options = {name: QUICK[name] for name in ("width", "height", "gun_cooling")}
    batch = make_batch("tank/Melee-v0", 1, players=len(opponents) + 1, **options)
    others = [[FIRST_HAND_OVER + SAMPLE_BOTS.index(name), 0, 0] for name in opponents]
    assert len(experiences) == 3
    for seed, live, figures, truth in zip((7, 8, 9), experiences, rounds, played, strict=True):
        batch.reset(seeds=np.array([seed], np.uint64))
        out, rewards = batch.buffers, []
        for seen, mask, action in zip(
            live.observations["observation"], live.masks, live.actions, strict=True
        ):
            assert np.array_equal(seen, out.observations["observation"][0, 0])
            assert np.array_equal(mask, out.masks[0, 0])
            batch.step([[action, *others]])
            rewards.append(out.rewards[0, 0])
        assert not out.acting[0, 0] and live.values[-1] == 0
        while not out.ended[0]:
            batch.step([[[0, 0, 0], *others]])
            rewards[-1] += out.rewards[0, 0]
        assert live.rewards == pytest.approx(rewards, abs=1e-5)
        assert figures["won"] == (truth.ranks[0] == 1) and out.stats[0, 0] == truth.turns
        assert figures["score"] == pytest.approx(truth.scores[0], abs=1)


def test_the_bot_sees_a_battle_over_the_wire_just_as_in_the_env(tmp_path):
    """Its history of `expert`, and `expert`'s of it, must last from round to round."""
    options = {"width": 400, "height": 400, "gun_cooling": 1, "rounds": 2}
    server = Server(ServerSettings(**QUICK | options, opponent=("expert",), seed=7))
    with open_learner(tmp_path, layout=BATTLE) as learner:
        play(learner, server.run)
    batch = make_batch(BATTLE.env_id, 1, **options)
    batch.reset(seeds=np.array([7], np.uint64))
    out = batch.buffers
    for live in (job.experience for job in jobs_of(learner)):
        assert not out.game_over[0]
        batch.reset(out.ended)
        rewards = []
        while not out.ended[0]:
            actions, at = batch.agent_actions("expert"), len(rewards)
            if out.acting[0, 0]:
                seen = out.observations["observation"][0, 0]
                np.testing.assert_array_equal(live.observations["observation"][at], seen)
                assert np.array_equal(live.masks[at], out.masks[0, 0])
                actions[0, 0] = live.actions[at]
                rewards.append(0)
            batch.step(actions)
            rewards[-1] += out.rewards[0, 0]
        assert live.rewards == pytest.approx(rewards, abs=1e-5)
    assert out.game_over[0]


def test_it_handles_the_real_servers_messages_and_the_aborted_game(tmp_path):
    rounds, experiences = learn(tmp_path, replaying(FRAMES, heard := []))
    assert [each.get("score") for each in rounds] == [175, None, 172]
    assert [each.get("won") for each in rounds] == [True, None, True]
    assert [each.values[-1] != 0 for each in experiences] == [False, True, False]
    assert sum(each["skipped_turns"] for each in rounds) == TYPES.count("SkippedTurnEvent") > 0
    assert len(heard) > 400 and all(intent["fireAssist"] is False for intent in heard)


@pytest.mark.slow
def test_it_handles_the_whole_recording(tmp_path, reference_dir):
    rounds, _ = learn(tmp_path, replaying(frames_of(reference_dir / "tank" / "wire.jsonl.gz"), []))
    assert [each.get("score") for each in rounds] == [175, 80, 173, None, 172]
    assert [each.get("won") for each in rounds] == [True, False, True, None, True]


def test_silence_ends_a_batch_and_a_paused_game_plays_on(tmp_path):
    async def until_trained():
        while not learner.progress.passes:
            await asyncio.sleep(0.01)

    with open_learner(tmp_path) as learner:
        frames = [*LAST_GAME[:23], until_trained, *LAST_GAME[23:43]]
        rounds = play(learner, replaying(frames, []), silence=1)
    assert [each["turns"] for each in rounds] == [20, 40]
    assert all(job.experience.values[-1] for job in jobs_of(learner))


@pytest.mark.parametrize("first", [2, -3, -2], ids=["start", "last tick", "end"])
def test_neighbouring_messages_may_swap_places(tmp_path, first):
    frames = [*LAST_GAME[:12], *LAST_GAME[-4:]]
    expected, _ = learn(tmp_path / "in order", replaying(frames, []))
    frames[first], frames[first + 1] = frames[first + 1], frames[first]
    rounds, experiences = learn(tmp_path / "swapped", replaying(frames, []))
    assert rounds == expected and rounds[0]["turns"] == 356 and experiences[0].values[-1] == 0


def test_the_last_round_is_saved_while_the_bot_is_still_connected(tmp_path):
    """Even if its last tick is lost. The GUI would kill the bot, and never say goodbye."""

    async def until_saved():
        async with asyncio.timeout(60):
            while not learner.progress.passes:
                await asyncio.sleep(0.01)
        assert store.read(tmp_path / "latest").progress == store.Progress(1, 1, 0)

    with open_learner(tmp_path) as learner:
        rounds = play(learner, replaying([*LAST_GAME[:12], *LAST_GAME[-2:], until_saved], []))
    assert [each["score"] for each in rounds] == [172]


def test_a_dropped_connection_is_an_error_once_the_round_is_trained_and_saved(tmp_path):
    with pytest.raises(SparringError, match=r"connection to 127.0.0.1:\d+ was lost"):
        learn(tmp_path, replaying(LAST_GAME[:30], [], goodbye=False))
    assert store.read(tmp_path / "latest").progress == store.Progress(1, 1, 0)


@pytest.mark.parametrize("frame", ["[", '{"type": "TickEventForBot"}', '{"type": "Hello"}'])
def test_a_server_that_talks_nonsense_is_named(tmp_path, frame):
    async def script(socket):
        await socket.send(frame)
        await socket.wait_closed()

    with pytest.raises(SparringError, match="cannot be read"):
        learn(tmp_path, scripted(script))


def test_a_wrong_secret_is_named_and_not_shown(tmp_path, capsys):
    server = Server(ServerSettings(**QUICK, secret="right one", rounds=1))
    with pytest.raises(SparringError, match="refused the bot's secret") as error:
        learn(tmp_path, server.run, secret="wrong one")
    assert " one" not in str(error.value).replace("to one of", "") + str(capsys.readouterr())
    assert len(learn(tmp_path, Server(server._settings).run, secret="right one")[0]) == 1


def visit(settings, guest):
    """Runs `guest(url)` against the test server, and returns its result."""

    async def both():
        url = asyncio.get_running_loop().create_future()
        serving = asyncio.create_task(
            Server(ServerSettings(**QUICK | settings)).run(url.set_result)
        )
        try:
            return await guest(await url)
        finally:
            serving.cancel()

    return asyncio.run(both())


def bare_bot(answer):
    """It sends the intents `answer(tick)`, and returns all that it was told."""

    async def guest(url):
        told = []
        async with connect(url) as socket:
            async for text in socket:
                told.append(message := json.loads(text))
                replies = {
                    "ServerHandshake": lambda m: [
                        {"type": "BotHandshake", "sessionId": m["sessionId"]}
                    ],
                    "GameStartedEventForBot": lambda _: [{"type": "BotReady"}],
                    "TickEventForBot": lambda m: [
                        {"type": "BotIntent", **each} for each in answer(m)
                    ],
                }
                for reply in replies.get(message["type"], lambda _: [])(message):
                    await socket.send(json.dumps(reply))
        return told

    return guest


def shapes(value, path="", found=None):
    """The kinds of value at each place in each type of message."""
    found = defaultdict(set) if found is None else found
    if isinstance(value, dict):
        path = value.get("type", path)
        for key, each in value.items():
            if "color" not in key.lower():
                shapes(each, f"{path}.{key}", found)
    elif isinstance(value, list):
        for each in value:
            shapes(each, path, found)
    else:
        found[path].add("number" if type(value) in (int, float) else type(value).__name__)
    return found


def test_the_test_servers_messages_have_the_real_ones_fields():
    def answer(tick):
        intent = {"targetSpeed": 5, "turnRate": 4, "firepower": 1}
        return [] if (tick["roundNumber"], tick["turnNumber"]) == (1, 3) else [intent]

    told = visit(
        {"opponent": ("trackfire",), "rounds": 8, "turn_timeout_ms": 500}, bare_bot(answer)
    )
    ours, real = shapes(told), shapes([json.loads(frame) for frame in FRAMES])
    common = {path.partition(".")[0] for path in real} & {path.partition(".")[0] for path in ours}
    assert common >= {*TYPES, "ScannedBotEvent", "BulletHitBotEvent", "BulletFiredEvent"}
    for found in (ours, real):
        for path in [path for path in found if path.partition(".")[0] not in common]:
            del found[path]
    assert ours == real


def test_no_message_tells_a_bot_of_its_death_or_of_an_abort(monkeypatch):
    monkeypatch.setattr(server_module, "ABORT_SECONDS", 0)
    settings = {"opponent": ("trackfire", "spin"), "rounds": 1, "games": 2, "abort_at_turn": 5}
    told = visit(settings, bare_bot(lambda tick: [{}]))
    kinds, tick = [message["type"] for message in told], "TickEventForBot"
    start = ["GameStartedEventForBot", "RoundStartedEvent"]
    assert kinds[:10] == ["ServerHandshake", *start, *[tick] * 5, *start]
    assert kinds[10:] == [tick] * (len(kinds) - 12) + [
        "RoundEndedEventForBot",
        "GameEndedEventForBot",
    ]
    last_tick, ended = told[-3:-1]
    assert last_tick["botState"]["energy"] < 0 and last_tick["turnNumber"] < ended["turnNumber"]
    assert "Death" not in json.dumps(told)


def test_a_silent_bots_intent_repeats_and_a_left_out_field_resets(monkeypatch):
    monkeypatch.setattr(server_module, "ABORT_SECONDS", 0)
    intents = {1: [{"gunTurnRate": 7}], 2: [], 3: [{"turnRate": 2}]}
    settings = {"abort_at_turn": 4, "turn_timeout_ms": 1500}
    told = visit(settings, bare_bot(lambda tick: intents.get(tick["turnNumber"], [{}])))
    states = [message["botState"] for message in told if "botState" in message]
    assert [state["gunTurnRate"] for state in states] == [0, 7, 7, 0]
    assert {"turnNumber": 2, "type": "SkippedTurnEvent"} in told


@pytest.mark.parametrize(
    "intent",
    [{"turnRate": "7"}, {"rescan": 1}, {"firepower": 10**400}],
    ids=["text", "flag", "huge"],
)
def test_a_bad_intent_closes_the_connection_with_the_reason(intent):
    with pytest.raises(ConnectionClosedError, match=f"at `.[.]{next(iter(intent))}`"):
        visit({}, bare_bot(lambda tick: [intent]))


def test_the_server_listens_on_loopback_and_turns_web_pages_away():
    async def guest(url):
        assert url.startswith("ws://127.0.0.1:")
        await connect(url, origin="http://127.0.0.1")

    with pytest.raises(InvalidStatus):
        visit({}, guest)
