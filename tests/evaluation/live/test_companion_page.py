"""The live page in a browser, while a stand-in person plays the stand-in game."""

import json
import re
from collections import Counter
from contextlib import closing
from itertools import islice

import pytest

from envs.slay.content import CHARACTERS
from evaluation.advisor.advisor import Advisor
from evaluation.companion.board import Board, open_server
from evaluation.companion.sights import MessageReader
from harnesses.slay.server.game import MENU, Game
from tests.browser import DESKTOP, PHONE, assert_readable, resize, set_offline, wait_until
from tests.evaluation.live.person import TINY_BUDGET, person_plays, started_companion
from tests.evaluation.live.playing import game_at, motley

#: Waits until the page has stopped thinking about a newer edition than it had, and reads it.
SHOWN = """
const [wanted, done] = arguments;
const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
(function look() {
  if (document.getElementById("status").dataset.edition !== wanted) return setTimeout(look, 5);
  done({state: texts("#state")[0], title: texts("#title")[0], options: texts(".option"),
        hero: texts(".hero .name")[0], hand: texts(".hand li"), cause: texts("#cause")[0]});
})();
"""
#: Screens that always put a choice to the player.
CHOICES = {"CARD_REWARD", "BOSS_REWARD", "SHOP_SCREEN"}


def check_page(browser, news, message):
    """The page must be of this message, by the game's own words. Returns whether it advises."""
    shown, state = browser.execute_async_script(SHOWN, news["edition"]), message.get("game_state")
    assert shown["state"] != "No advice here", shown["cause"]
    if not shown["options"]:
        screen = state and state["screen_type"]
        assert screen not in CHOICES and "play" not in message["available_commands"], screen
        return False
    assert re.search(rf"floor {state['floor']}\b", shown["title"])
    assert shown["hero"].endswith(f"{state['current_hp']}/{state['max_hp']} HP")
    if state["screen_type"] == "NONE":
        names = [card["name"] for card in state["combat_state"]["hand"]]
        assert [card[1:] for card in shown["hand"]] == names
    return True


def test_the_page_follows_a_fight_and_outlives_its_connection(browser):
    reader, advised = MessageReader(), []
    with closing(Board(Advisor().advise, TINY_BUDGET)) as board, open_server(board, 0) as server:
        resize(browser, PHONE)
        browser.get(server.address)
        for message in islice(person_plays(Game(), character="defect"), 8):
            board.show(reader.read(json.dumps(message)))
            while (news := board.news({}))["state"] == "thinking":
                board.news(news)
            advised.append(check_page(browser, news, message))
        assert_readable(browser)
        assert not advised[0] and advised[-1]
        set_offline(browser, True)
        assert browser.execute_async_script(SHOWN, "")["options"] == []
        set_offline(browser, False)
        assert check_page(browser, news, message)


def settled_after(mod, message):
    """A damaged line goes first, since the page's news of a message may be that of the last."""
    mod.send(b"?")
    mod.news(lambda news: news["state"] == "unreadable")
    mod.send(message)
    return mod.news(lambda news: news["state"] != "thinking" and "damaged" not in news["text"])


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("character", CHARACTERS)
def test_the_page_follows_a_whole_run(browser, tmp_path, character):
    advised = Counter()
    with started_companion(tmp_path) as mod:
        browser.get(mod.address)
        game = game_at(motley(1, 0, character=character))
        for number, message in enumerate(person_plays(game)):
            screen = message["game_state"]["screen_type"]
            if number % 100 == 50:
                check_page(browser, settled_after(mod, MENU), MENU)  # Save and Quit.
            advised[screen] += check_page(browser, settled_after(mod, message), message)
            for size in (PHONE, DESKTOP) if advised[screen] == 1 else ():
                resize(browser, size)
                assert_readable(browser)
        assert game.session.run.outcome == "win"
        assert browser.execute_script("return document.querySelector('#state').textContent") == (
            "Run ended"
        )
        mod.send(*islice(person_plays(Game(seed=2)), 8))
        news = mod.news(lambda news: news["advice"] and news["position"]["floor"] == 1)
        assert all(floor <= 1 for floor, _ in news["chances"])
    assert {*CHOICES, "NONE", "MAP", "EVENT", "REST", "GRID", "COMBAT_REWARD"} <= set(+advised)
    wait_until(browser, lambda: "Not connected" in browser.page_source.partition("<script")[0])
