"""The live page and its server, over run folders that the tests write. test_watching.py trains."""

import json
import threading
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.story import Beat, Moment
from evaluation import load_replay
from evaluation.replays.games import load_player, open_env
from evaluation.replays.recording import EnvRecording
from evaluation.replays.replay import Replay
from tests.browser import (
    DESKTOP,
    PHONE,
    assert_readable,
    find,
    resize,
    set_offline,
    texts,
    wait_until,
)
from tests.evaluation.replays.toys import FIXTURE, HOSTILE, edited
from training.watching import games, readings
from training.watching.dashboard import Dashboard, LiveGame
from training.watching.messages import Ending, Goal, Subject

GOAL = Goal(10_000, None, {"env": "tank/Duel-v0"})
#: The page's waits, a twentieth as long, and its clock to match.
HURRY = """
const [wait, now] = [setTimeout, performance.now.bind(performance)];
window.setTimeout = (then, ms) => wait(then, ms / 20);
performance.now = () => 20 * now();
"""


def train(folder, *steps, best=None, speed=100):
    """Adds updates, and with `best` a validation of that win rate."""
    (folder / "best").mkdir(parents=True, exist_ok=True)
    rows = [{"steps": n, "seconds": n / speed, "game/win_rate": 0.25} for n in steps]
    if best is not None:
        rows[-1] |= {"eval/games": 100, "eval/win_rate": best, "eval/win_rate_against/walls": best}
        record = {"progress": {"steps": steps[-1]}, "score": 2 * best - 1, "score_games": 100}
        (folder / "best/checkpoint.json").write_text(json.dumps(record))
    with (folder / "metrics.jsonl").open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def get(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return json.load(reply) if reply.status == 200 else reply.status
    finally:
        connection.close()


def dashboard_of(folder, *seeds, **more):
    return Dashboard(Subject(folder, [*seeds] or [folder], HOSTILE, GOAL, **more))


@pytest.fixture
def shows(browser):
    added = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": HURRY})

    def shows(selector, *words):
        wait_until(
            browser, lambda: all(each in "".join(texts(browser, selector)) for each in words)
        )

    yield shows
    browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", added)


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_the_page_follows_a_run_through_a_dropped_connection_to_its_end(
    browser, shows, tmp_path, screen
):
    train(folder := tmp_path / "a&amp;b", 1000, 2000, best=0.5)
    resize(browser, screen)
    with dashboard_of(folder) as dashboard:
        dashboard.show(LiveGame(edited(load_replay(FIXTURE), 0, players=[HOSTILE, "walls"])))
        browser.get(dashboard.server.address)
        shows("#figures", "Progress20%", "Steps2,000", "Time left80 s", "Speed100")
        shows(
            "#figures", "Best validation: win rate50%", "40.4% to 59.6%", "100 games against walls"
        )
        shows("#curves", "Win rate", "training", "validation")
        shows("#env, #played", "tank/Duel-v0", HOSTILE)
        assert texts(browser, "#name, #subject, #state") == ["a&amp;b", HOSTILE, "Training"]
        assert len(texts(browser, "#curves circle.mark")) == 1
        assert_readable(browser)

        set_offline(browser, True)
        shows("#standing", "Unreachable", str(folder))
        train(folder, 5000)
        set_offline(browser, False)
        shows("#state, #figures", "Training", "Steps5,000")

        train(folder, 10_000, best=0.9)
        dashboard.end(Ending("finished"), patience=120)
    # The page was told before `end` returned, and the silence that follows changes nothing.
    browser.execute_async_script("setTimeout(arguments[0], 4000)")
    shows("#standing", "Finished after 10,000 steps", "win rate 90%", str(folder / "best"))
    assert_readable(browser)


def test_the_page_tells_a_kill_an_error_and_a_stop_apart_and_finds_a_resumed_run(
    browser, shows, tmp_path
):
    train(tmp_path, 1000)
    with dashboard_of(tmp_path) as killed:
        browser.get(killed.server.address)
        shows("#state", "Training")
    shows("#standing", "Unreachable", "killed")
    for steps, ending, words in (
        (500, Ending("failed", HOSTILE), ["Stopped by an error", HOSTILE]),
        (1000, Ending("stopped"), ["Stopped after 1,000 steps", "carry on"]),
    ):
        with dashboard_of(tmp_path, resumed_at=steps) as resumed:
            shows("#subject, #state", f"resumed at {steps:,} steps", "Training")
            resumed.end(ending, patience=120)
        shows("#standing", *words, str(tmp_path))


def test_the_page_plays_each_game_to_its_end_and_keeps_one_that_is_paused(browser, shows, tmp_path):
    whole = edited(load_replay(FIXTURE), 0, pace=1000)
    header, first, *rest = whole.lines
    (growing := Replay(header)).add(first)
    with dashboard_of(tmp_path) as dashboard:
        dashboard.show(LiveGame(growing))
        browser.get(dashboard.server.address)
        shows("#step, #played", "0 / 0", "Playing")
        for line in rest:
            growing.add(line)
        shows("#step, #played", "12 / 12", "Not won")
        find(browser, "#back").click()
        dashboard.show(LiveGame(edited(whole, 0, env="next"), stride=4))
        shows("#played", "Game 2")
        browser.refresh()
        shows("#step, #env", "11 / 12", "tank/Duel-v0")
        find(browser, "#last").click()
        shows("#env, #note", "next", "one step in 4")
        find(browser, "#played tr:last-child button").click()
        shows("#env", "tank/Duel-v0")


def test_seeds_share_a_page_and_those_that_wait_count_in_the_time_left(browser, shows, tmp_path):
    seeds = [tmp_path / f"seed-{n}" for n in range(3)]
    train(seeds[0], 10_000, best=0.25)
    train(seeds[1], 8000, best=0.75)
    with dashboard_of(tmp_path, *seeds) as dashboard:
        browser.get(dashboard.server.address)
        shows("#figures", "Progress60%", "Time left2 min", "win rate75%", "steps of seed-1")
        shows("#seeds", "seed-0100%25%", "seed-180%75%", "seed-20%")
        shows("#curves figcaption", "seed-0", "seed-1")


def test_the_server_is_on_loopback_and_plays_only_for_a_page_that_is_seen(tmp_path):
    with dashboard_of(tmp_path) as dashboard, dashboard_of(tmp_path) as second:
        port = dashboard.server.port
        assert (
            dashboard.server.socket.getsockname()[0] == "127.0.0.1" and second.server.port != port
        )
        assert (get(port, "/metrics.jsonl"), get(port, "/news?lines=x")) == (404, 400)
        assert get(port, "/news?hidden=1")["games"] == [] and not dashboard.has_viewer
        assert get(port, "/news?game=7&lines=-1")["lines"] == "" and dashboard.has_viewer


def test_the_end_of_a_run_waits_for_a_hidden_page_to_learn_of_it(tmp_path):
    with dashboard_of(tmp_path) as dashboard:
        get(port := dashboard.server.port, "/news?hidden=1&page=a")
        (ending := threading.Thread(target=dashboard.end, args=[Ending("stopped"), 120])).start()
        while not get(port, "/news?hidden=1&page=a")["ending"]:
            pass
        assert ending.is_alive()
        get(port, "/goodbye?page=a")
        ending.join()


def test_a_reading_follows_a_file_that_a_resume_cuts_and_stays_small(tmp_path, monkeypatch):
    monkeypatch.setattr(readings, "MAX_ROWS", 10)
    reading = readings.Reading(tmp_path, GOAL)
    train(tmp_path, 1, 2, 3, best=0.5)
    train(tmp_path, *range(4, 1000))
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"steps": 1000, "sec')
    reading.update()
    training, validation = reading.charts()[0].lines
    assert len(training.steps) <= 12 and training.steps[-1] == 999 and validation.steps == [3]

    (tmp_path / "metrics.jsonl").write_text("")
    train(tmp_path, *range(1, 3000), speed=10)
    reading.update()
    assert (reading.last["steps"], reading.speed) == (2999, pytest.approx(10))
    assert [line.label for line in reading.charts()[0].lines] == ["training"]


@given(st.integers(0, 3000), st.sets(st.integers(0, 399), max_size=5))
def test_a_time_lapse_keeps_the_start_and_every_key_moment_and_leaves_no_long_gap(expected, told):
    lapse, beats = games.TimeLapse(expected), (Beat(), Beat(moments=[Moment("Look")]))
    kept = [at for at in range(400) if lapse.keeps(beats[at in told])]
    assert {0, *told} <= {*kept} and len(kept) < 300
    assert max(b - a for a, b in zip(kept, [*kept[1:], 400], strict=True)) <= 8


def test_a_time_lapse_is_the_same_game_and_loses_no_reward():
    with open_env("tank/Duel-v0", {"width": 400, "height": 400}) as env:
        players = [load_player(env, "ramfire", None, 0)] * 2
        whole = EnvRecording(env, players, 1).play([])
        lapse = EnvRecording(env, players, 1, keeps=games.TimeLapse(10**6).keeps).play([])
    assert len(lapse) < len(whole) / 3 and lapse.ending == whole.ending
    paid = sum(step.rewards[0] for step in lapse if step.rewards)
    assert paid == pytest.approx(whole.ending.returns[0], abs=1e-4)


def test_the_page_may_spend_its_share_of_the_trainers_time_and_repays_its_loan(monkeypatch):
    clocks = {"wall": 0.0, "trained": 0.0, "spent": 0.0}
    monkeypatch.setattr(games.CpuBudget, "_clocks", lambda _: tuple(clocks.values()))
    allowed = games.CpuBudget(None, float)
    for tick in range(10_000):
        clocks["wall"] += 0.1
        clocks["trained"] += 0.05
        clocks["spent"] += 0 if allowed.delay(loan=0.4 * (tick < 30)) else 0.01
        assert tick != 29 or clocks["spent"] == pytest.approx(0.3)
    assert clocks["spent"] / clocks["trained"] == pytest.approx(0.02, rel=0.01)
