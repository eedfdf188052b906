"""Redraws games.png, the README's picture: `python docs/draw_games.py`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
from PIL import Image

from envs.pictures import Picture
from envs.pictures.palette import MUTED, RULE
from evaluation import load_agent

CAPTION_HEIGHT, GAP = 64, 6


class Scene(NamedTuple):
    caption: str
    env: str
    options: dict[str, Any]
    agent: str
    seed: int
    steps: int
    #: Of the picture's left part, which has the board.
    width: int


GREMLINS = {
    "encounter": "Gremlin Leader",
    "deck": ["Strike", "Defend", "Bash+", "Demon Form", "Twin Strike", "Shrug It Off", "Cleave"],
    "relics": ["Burning Blood", "Vajra", "Anchor", "Kunai", "Lantern"],
    "potions": ["Fire Potion"],
}
SCENES = (
    Scene("Slay the Spire", "slay/Combat-v2", {"fight": GREMLINS}, "heuristic", 3, 1, 800),
    Scene("Orbit Wars", "orbit/FourPlayer-v1", {"opponent": "greedy"}, "heuristic", 8, 60, 600),
    Scene("Clash Royale", "royale/Battle-v0", {}, "random", 2, 22, 348),
    Scene("Civ", "civ/FivePlayer-v0", {"opponent": "heuristic"}, "heuristic", 5, 170, 600),
    Scene(
        "Tank Royale",
        "tank/Melee-v0",
        {"players": 10, "width": 600, "height": 600},
        "spin",
        4,
        22,
        600,
    ),
)


def draw(scene: Scene) -> Image.Image:
    with gym.make(scene.env, **scene.options) as env:
        bot = load_agent(scene.agent, env=env, seed=0)
        observation, _ = env.reset(seed=scene.seed)
        for _ in range(scene.steps):
            observation, *_ = env.step(bot(observation))
        # The game itself has no seat of ours to mark, and so no fog.
        game = getattr(env.batch, "inner", env.batch).picture(0)
    captioned = Picture(scene.width, game.height + CAPTION_HEIGHT, shapes=game.shapes)
    captioned.rect(0, game.height, scene.width, CAPTION_HEIGHT, RULE)
    middle = scene.width / 2, game.height + CAPTION_HEIGHT / 2
    captioned.text(*middle, scene.caption, 38, align="center", style="bold")
    return Image.fromarray(captioned.pixels())


def main() -> None:
    parts = [draw(scene) for scene in SCENES]
    width, height = sum(part.width + GAP for part in parts) - GAP, parts[0].height
    banner, left = Image.new("RGB", (width, height), MUTED), 0
    for part in parts:
        banner.paste(part, (left, 0))
        left += part.width + GAP
    colours = banner.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE, kmeans=2)
    colours.save(Path(__file__).with_name("games.png"), optimize=True)


if __name__ == "__main__":
    main()
