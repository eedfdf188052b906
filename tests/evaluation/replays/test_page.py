import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from envs.pictures import Picture
from envs.views.single import SingleEnv
from evaluation import load_replay, play_battle, record_game
from evaluation.replays.replay import parse_replay
from tests.browser import PHONE, SCREENS, assert_readable, find, resize, texts, wait_until
from tests.envs.toys import Tower
from tests.evaluation.replays.toys import (
    FIXTURE,
    HOSTILE,
    TOLD,
    DrawnNim,
    as_file,
    edited,
    records_of,
    take_one,
)

LEFT, RIGHT, HOME, END, SHIFT = "\ue012", "\ue014", "\ue011", "\ue010", "\ue008"
#: The page's clock, in the test's hands.
FAKE_CLOCK = """
let waiting = null, now = 0;
window.requestAnimationFrame = (tick) => (waiting = tick);
window.cancelAnimationFrame = () => (waiting = null);
window.pass = (ms) => {
  for (const end = now + ms; waiting && now <= end; now += 10) waiting(now);
};
"""
OVER_THE_SLIDER = """
const { left, top, width, height } = document.getElementById("slider").getBoundingClientRect();
const over = (share) => document.elementFromPoint(left + share * width, top + height / 2)?.id;
return [0.02, 0.5, 0.98].map(over);
"""


@pytest.fixture
def show(browser, tmp_path):
    def show(replay, fragment=""):
        browser.get("about:blank")
        browser.get(replay.save(tmp_path / "page.html").as_uri() + fragment)
        wait_until(browser, lambda: find(browser, "#step").text)

    return show


def step(browser):
    return int(find(browser, "#step").text.split()[0])


def painted(browser, size):
    url = browser.execute_script("return document.getElementById('picture').toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX), int)


def test_buttons_keys_slider_and_chart_move_through_the_game(browser, show):
    show(load_replay(FIXTURE))
    clicks = ("back", 0), ("forward", 1), ("last", 12), ("forward", 12), ("back", 11), ("first", 0)
    for button, expected in clicks:
        find(browser, f"#{button}").click()
        assert step(browser) == expected
    for keys, expected in (SHIFT + RIGHT, 10), (LEFT, 9), (RIGHT, 10), (HOME, 0), (END, 12):
        find(browser, "body").send_keys(keys)
        assert step(browser) == expected
    assert find(browser, "#summary").text == "The game reached its cap on decisions."
    find(browser, "#slider").click()
    assert step(browser) == 6 and not find(browser, "#summary").is_displayed()
    find(browser, "#slider").send_keys(RIGHT)
    assert step(browser) == 7
    find(browser, ".chart svg").click()
    assert step(browser) == 5


def test_it_plays_at_the_games_pace_times_the_speed_and_pauses(browser, show):
    show(edited(load_replay(FIXTURE), 0, pace=2))
    browser.execute_script(FAKE_CLOCK)

    def after(ms):
        browser.execute_script(f"pass({ms})")
        return step(browser), find(browser, "#play").get_attribute("aria-label")

    find(browser, "#play").click()
    assert after(1100) == (2, "Pause")
    find(browser, "#play").send_keys(" ")
    assert after(5000) == (2, "Play")
    find(browser, "#env").click()
    find(browser, "body").send_keys("+ ")
    assert after(1100) == (6, "Pause")
    assert after(5000) == (12, "Play")
    find(browser, "#play").click()
    assert after(0) == (0, "Pause")


def test_it_shows_the_policys_top_actions_and_value_at_each_step(browser, show):
    show(replay := load_replay(FIXTURE))
    for number in range(3):
        own, other = replay[number].moves
        assert texts(browser, ".policy .action") == [name for name, _ in own.top]
        chances = [float(text.rstrip("%")) / 100 for text in texts(browser, ".policy .chance")]
        assert chances == pytest.approx([chance for _, chance in own.top], abs=0.001)
        assert texts(browser, ".played .action") == [own.name]
        value = float(find(browser, ".policy .value b").text)
        assert value == pytest.approx(own.value, abs=0.01)
        assert find(browser, ".seat:not(.policy) .move").text == other.name
        find(browser, "#forward").click()


def test_a_released_replays_equal_moves_are_one_row(browser, show):
    header, first, *_, ending = records_of(load_replay(FIXTURE))
    first["moves"][0] |= {"top": [["Bash", 0.4], ["Strike", 0.3], ["Strike", 0.3]], "pick": 2}
    show(parse_replay(as_file([header, first, ending])))
    assert texts(browser, ".seat li") == ["Strike60%", "Bash40%"]
    assert texts(browser, ".played .action") == ["Strike"]


def test_the_page_paints_what_the_painter_does(browser, show):
    picture = Picture(200, 100)
    picture.rect(5, 5, 60, 40, "#ff0000", "#ffffff", 4, radius=10)
    picture.circle(70, 40, 25, "#00ff0080", "#0000ff", 3)
    picture.line([(110, 10), (190, 30), (120, 45)], "#ffff00", 6)
    picture.polygon([(10, 60), (60, 55), (30, 95)], "#00ffff", "#ff00ff", 2)
    picture.text(190, 62, "Right", 20, align="right")
    picture.text(130, 85, "MMMMMMMMMMMM", 18, align="center", fit=70, style="bold")
    drawing = {"width": 200, "height": 100, "background": picture.background}
    header, first, *_, ending = records_of(load_replay(FIXTURE))
    first["drawing"] = drawing | {"new": picture.shapes, "runs": [0, len(picture.shapes)]}
    show(parse_replay(as_file([header, first, ending])))
    blocks = Image.fromarray(picture.pixels()).resize((20, 10), Image.Resampling.BOX)
    assert np.abs(painted(browser, (20, 10)) - np.asarray(blocks)).max() < 70


def test_a_users_own_frames_are_shown(browser, show):
    show(record_game(DrawnNim, take_one, take_one))
    for sticks in (7, 6):
        red = 30 * sticks
        wait_until(browser, lambda red=red: abs(painted(browser, (3, 3))[1, 1, 0] - red) < 2)
        find(browser, "#forward").click()


def test_the_page_asks_the_network_for_nothing(browser, show):
    browser.get_log("performance")
    show(record_game(DrawnNim, take_one, take_one))
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")]
    assert {url.partition(":")[0] for url in asked} - {"data"} == {"file"}
    assert sum(url.startswith("file:") for url in asked) == 1


def test_markup_anywhere_in_a_replay_shows_as_text(browser, show):
    name = f"{HOSTILE}$x\"'</title><img src=x onerror=alert(1)>"
    header, first, *_, ending = records_of(load_replay(FIXTURE))
    header |= {"env": name, "seed": name, "players": [name, name], "options": {name: 1}}
    first["moves"][0] |= {"name": name, "top": [[name, 1]]}
    first["moves"][1] |= {"name": name}
    ending |= {"summary": name, "stats": {name: name}}
    show(parse_replay(as_file([header, first, ending])))
    for place in ("#env", "#summary", ".player", ".action", ".seat:not(.policy) .move"):
        assert find(browser, place).text == name
    assert all(find(browser, place).text.count(name) == 2 for place in ("#about", "#stats"))
    assert browser.title == f"{name}: {name}" and texts(browser, "img") == []


def test_markup_anywhere_in_a_story_shows_as_text(browser, show):
    name, data = "</script><img src=x>", load_replay(TOLD).as_bytes()
    for word in "Green", "Round", "Sticks", "Taken", "Left", "sticks", "Two are", "take two":
        data = data.replace(word.encode(), f"{name}{word}".encode())
    show(parse_replay(data), "#step=9")
    for place in ".side", "#reason", ".line", "#position", "#chapters", "#moments", "#charts":
        assert name in find(browser, f"#viewer {place}").text
    assert texts(browser, "img") == []


def test_chapters_and_moments_are_tables_and_marks_that_lead_to_their_steps(browser, show):
    show(load_replay(TOLD))
    assert texts(browser, "#chapters th") == ["Round", "Left"]
    assert texts(browser, "#chapters td:last-child") == ["6", "4", "2", "0"]
    assert texts(browser, "#moments td")[:3] == ["7", "Two are left", "9"]
    find(browser, "#chapters tr:nth-child(3) button").click()
    assert step(browser) == 6
    assert texts(browser, "#chapters [aria-current] button, #position h2") == ["Round 3"] * 2
    find(browser, "#marks .chapter:nth-child(2)").click()
    assert step(browser) == 2
    for key, expected in ("]", 6), ("]", 7), ("[", 6), ("[[[", 0):
        find(browser, "body").send_keys(key)
        assert step(browser) == expected


def test_the_address_keeps_the_step_through_a_reload(browser, show):
    show(replay := load_replay(TOLD), "#step=3")
    assert texts(browser, ".seat:first-child :is(.player, .move)") == ["a friend", "Ponder"]
    find(browser, "#forward").click()
    browser.refresh()
    wait_until(browser, lambda: texts(browser, "#step, #position dd") == ["4 / 9", "Sigh"])
    browser.execute_script("location.hash = 'step=1'")
    wait_until(browser, lambda: step(browser) == 1)
    for typed, expected in ("99", 9), ("-1", 0), ("x", 0):
        show(replay, f"#step={typed}")
        assert step(browser) == expected


def test_a_side_has_one_name_and_colour_and_a_chance_is_shown_as_one(browser, show):
    show(load_replay(TOLD), "#step=1")
    assert texts(browser, ".side") == ["Green", "Red (you)"]
    assert find(browser, ".seat.own").location["y"] < find(browser, ".seat:not(.own)").location["y"]
    assert texts(browser, ".chart h2") == ["Taken", "Pile", "Chance of winning"]
    assert texts(browser, ".chart:first-child figcaption > span") == ["Green1", "Red (you)0"]
    red = find(browser, ".seat:last-child .side").value_of_css_property("color")
    stroke = browser.find_elements("css selector", ".chart .line")[1].get_attribute("stroke")
    assert (red, stroke) == ("rgba(236, 91, 91, 1)", "#ec5b5b")
    assert texts(browser, ".seat .value") == [f"Chance of winning{n}%" for n in (75, 25)]
    assert texts(browser, ".seat .line")[0] == "Main line: take one \u2192 take two"


def test_a_game_that_tells_nothing_still_has_a_chart_and_its_episodes(browser, show):
    show(record_game(SingleEnv(Tower(1)), "oracle", seed=5))
    assert texts(browser, ".chart h2") == ["Reward so far"]
    assert texts(browser, "#chapters td") == ["Episode 1", "Episode 2", "Episode 3"]
    assert texts(browser, "#moments td")[-1] == "oracle won."
    assert texts(browser, ".seat .move")[0].startswith("Action ")


def test_space_presses_the_button_that_has_the_focus(browser, show):
    show(load_replay(TOLD))
    find(browser, "#forward").send_keys(" ")
    assert (step(browser), find(browser, "#play").get_attribute("aria-label")) == (1, "Play")
    find(browser, "#moments button").send_keys(" ")
    assert (step(browser), find(browser, "#play").get_attribute("aria-label")) == (7, "Play")


def test_on_any_screen_the_text_is_real_and_the_slider_is_in_view_and_uncovered(browser, show):
    show(load_replay(TOLD), "#step=9")
    for screen in SCREENS.values():
        resize(browser, screen)
        assert_readable(browser)
        assert browser.execute_script(OVER_THE_SLIDER) == ["slider"] * 3


def test_on_a_phone_the_picture_can_be_enlarged_and_a_text_game_read(browser, show):
    resize(browser, PHONE)
    show(load_replay(FIXTURE))
    assert find(browser, "#picture").size["width"] < PHONE[0]
    find(browser, "#picture").click()
    assert find(browser, "#picture").size["width"] > 800
    assert browser.execute_script(OVER_THE_SLIDER) == ["slider"] * 3
    find(browser, "#enlarge").click()
    assert find(browser, "#picture").size["width"] < PHONE[0]
    show(record_game(DrawnNim(render_mode="ansi"), take_one, take_one))
    assert find(browser, "#words").text == f"{HOSTILE} |||||||"


def test_a_slay_runs_floors_lead_to_their_fights_on_a_phone(browser, show):
    replay = record_game("slay/Run-v4", "heuristic", seed=1, options={"max_decisions": 12})
    resize(browser, PHONE)
    show(replay)
    find(browser, "#chapters tr:nth-child(2) button").click()
    assert "Floor 1" in find(browser, "#position h2").text and replay.scenes > 0
    assert find(browser, ".seat .move").text.startswith("Play ")
    widths = "const t = document.querySelector('#chapters .table'); return t.scrollWidth"
    assert browser.execute_script(widths) < PHONE[0]
    assert_readable(browser)


def test_a_notebook_shows_a_battle_inline_with_its_names_as_text(browser, tmp_path):
    def blue(observation, mask):
        return 1

    blue.__name__ = f'{HOSTILE}"'
    battle = play_battle(DrawnNim(render_mode="ansi"), blue, take_one, record=True)
    (notebook := tmp_path / "notebook.html").write_text(battle._repr_html_(), encoding="utf-8")
    browser.get(notebook.as_uri())
    assert find(browser, "p").text == str(battle) and texts(browser, "b") == []
    browser.switch_to.frame(find(browser, "iframe"))
    try:
        wait_until(browser, lambda: find(browser, "#step").text)
        find(browser, "#last").click()
        assert find(browser, "#summary").text == f"{blue.__name__} (Seat 0) won."
    finally:
        browser.switch_to.default_content()
