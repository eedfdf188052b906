"""What a page expects its reader to have already, such as a trained run or a rival's bot."""

import json
import shutil

from tests.docs.pages import ROOT

SLAY_POLICY = "envs/slay/pretrained"
#: A run given up before its first floor.
HISTORY = {
    "character_chosen": "IRONCLAD",
    "seed_played": "1",
    "ascension_level": 0,
    "floor_reached": 0,
    "neow_bonus": "THREE_SMALL_POTIONS",
    "neow_cost": "NONE",
    "victory": False,
    **{key: [] for key in ("master_deck", "relics", "boss_relics", "event_choices")},
    **{key: [] for key in ("damage_taken", "path_per_floor", "path_taken", "potions_obtained")},
}


def copy(source):
    def give(reader, path):
        (shutil.copytree if (ROOT / source).is_dir() else shutil.copyfile)(ROOT / source, path)

    return give


def text(content):
    return lambda reader, path: path.write_text(content, encoding="utf-8")


def output_of(*words):
    return lambda reader, path: reader.start([*words, str(path)])()


def kaggle_episode(reader, path):
    from harnesses.kaggle import engine as official

    game = official.make(7, {"episodeSteps": 20})
    game.run(["starter", "starter"])
    path.write_text(json.dumps(game.toJSON()), encoding="utf-8")


def production_with_a_past(reader, path):
    for seed in "12":
        words = ["training.promote", "envs/slay/pretrained_run", "--seed", seed, "--to", str(path)]
        reader.start(words)()


#: By page and path.
GIVENS = {
    "docs/evaluation.md": {"runs/my_bot": copy(SLAY_POLICY)},
    "docs/export.md": {"runs/slay-combat-v2": output_of("training.maskable_ppo", "--save-dir")},
    "docs/imitation.md": {"episode-123.json": kaggle_episode},
    "docs/orbit.md": {
        "rival/main.py": text("def agent(observation):\n    return []\n"),
        "episode-123.json": kaggle_episode,
    },
    "docs/reference/slay-rules.md": {
        "traces/combats.jsonl.gz": copy("tests/envs/slay/data/fights.jsonl.gz"),
        "traces/runs.jsonl.gz": copy("tests/envs/slay/data/runs.jsonl.gz"),
        "runs/IRONCLAD/1.run": text(json.dumps(HISTORY)),
    },
    "docs/review.md": {"1700000000.run": text(json.dumps(HISTORY))},
    "docs/sweeps.md": {
        "demonstrations/slay": output_of("training.imitate", "collect", "--to"),
        "production": production_with_a_past,
    },
    "docs/reference/tank.md": {"rounds.jsonl.gz": copy("tests/envs/tank/data/rounds.jsonl.gz")},
}


def give(reader, page):
    for name, make in GIVENS.get(page, {}).items():
        (reader.folder / name).parent.mkdir(parents=True, exist_ok=True)
        make(reader, reader.folder / name)
