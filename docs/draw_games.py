"""Redraws games.png, the README's picture: `python docs/draw_games.py`. It needs Chromium."""

from __future__ import annotations

import contextlib
import io
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from envs.pictures import Picture
from envs.pictures.palette import MUTED, RULE
from evaluation import record_game
from evaluation.replays.replay import Replay
from training import Learner
from training.watching.dashboard import Dashboard, LiveGame
from training.watching.messages import Ending, Goal, Subject

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent))
from tests import browser as pages  # noqa: E402

CAPTION_HEIGHT, GAP, PAGE_HEIGHT = 64, 6, 900
LIVE_ENV, LIVE_STEPS = "tank/Duel-v0", 800_000


class Scene(NamedTuple):
    caption: str
    env: str
    options: dict[str, Any]
    agent: str
    opponent: str | None
    seed: int
    #: The picture is of the first move from this step on whose name has these words.
    step: int
    words: str
    #: Of the picture's left part, which has the board.
    width: int


GREMLINS = {
    "encounter": "Gremlin Leader",
    "deck": ["Strike", "Defend", "Eruption+", "Vigilance", "Tantrum", "Wallop", "Cut Through Fate"],
    "relics": ["Pure Water", "Vajra", "Anchor", "Kunai", "Lantern"],
    "potions": ["Fire Potion"],
}
FIGHT = {"character": "watcher", "fight": GREMLINS}
MELEE = {"players": 10, "width": 600, "height": 600}
SCENES = (
    Scene("Slay the Spire", "slay/Combat-v2", FIGHT, "heuristic", None, 3, 1, " on ", 800),
    Scene("Orbit Wars", "orbit/FourPlayer-v1", {}, "heuristic", "greedy", 8, 58, "Send", 600),
    Scene("Clash Royale", "royale/Battle-v1", {}, "pretrained", "random", 2, 50, " at ", 680),
    Scene("Civ", "civ/FivePlayer-v0", {}, "heuristic", "heuristic", 5, 800, "attack", 600),
    Scene("Tank Royale", "tank/Melee-v0", MELEE, "pretrained", "spin", 4, 20, ", fire", 600),
)


def first_move(replay: Replay, start: int, words: str) -> int:
    positions = enumerate(replay.positions())
    return next(n for n, at in positions if n >= start and at.moves and words in at.moves[0].name)


def draw(scene: Scene) -> Image.Image:
    options = scene.options | {"max_decisions": scene.step + 100}
    replay = record_game(scene.env, scene.agent, scene.opponent, seed=scene.seed, options=options)
    picture = replay.picture_at(first_move(replay, scene.step, scene.words))
    board = Image.fromarray(picture.pixels()).crop((0, 0, scene.width, picture.height))
    return captioned(board, scene.caption)


def captioned(image: Image.Image, words: str) -> Image.Image:
    caption = Picture(image.width, CAPTION_HEIGHT, RULE)
    caption.text(image.width / 2, CAPTION_HEIGHT / 2, words, 38, align="center", style="bold")
    return joined([image, Image.fromarray(caption.pixels())], down=True, gap=0)


def joined(parts: list[Image.Image], down: bool = False, gap: int = GAP) -> Image.Image:
    length = sum(part.size[down] + gap for part in parts) - gap
    whole = Image.new("RGB", (parts[0].width, length) if down else (length, parts[0].height), MUTED)
    at = 0
    for part in parts:
        whole.paste(part, (0, at) if down else (at, 0))
        at += part.size[down] + gap
    return whole


def shot(browser: Any, address: str, ready: str) -> Image.Image:
    browser.get(address)
    pages.wait_until(browser, lambda: any(pages.texts(browser, ready)))
    return Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")


def replay_page(browser: Any) -> Image.Image:
    replay = record_game("slay/Run-v4", "pretrained", seed=3, options={"character": "silent"})
    address = replay.save("run.html").resolve().as_uri()
    return shot(browser, f"{address}#step={first_move(replay, 150, ' on ')}", "#step")


def live_page(browser: Any) -> Image.Image:
    """Of a real run that has just finished, with a game of its best model."""
    folder, steps = Path("runs/tank"), LIVE_STEPS
    Learner(LIVE_ENV, save_dir=folder, threads=1, verbose=0).learn(steps)
    goal = Goal(steps, None, {"env": LIVE_ENV})
    with Dashboard(Subject(folder, [folder], f"{LIVE_ENV}, ppo", goal)) as dashboard:
        dashboard.show(LiveGame(replay := record_game(LIVE_ENV, folder / "best", "walls")))
        dashboard.end(Ending("finished"), patience=0)
        step = first_move(replay, len(replay) // 2, ", fire")
        return shot(browser, f"{dashboard.server.address}#game=1&step={step}", "#step")


def main() -> None:
    games = joined([draw(scene) for scene in SCENES])
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        pages.open_browser() as browser,
    ):
        pages.resize(browser, ((games.width - GAP) // 2, PAGE_HEIGHT))
        shots = {"A replay": replay_page(browser), "A run, live": live_page(browser)}
    whole = joined([games, joined([captioned(shots[words], words) for words in shots])], down=True)
    colours = whole.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE, kmeans=2)
    colours.save(DOCS / "games.png", optimize=True)


if __name__ == "__main__":
    main()
