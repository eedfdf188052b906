"""The game's `.run` histories: read, and turned into the positions that a review judges."""

import json
import tempfile
from pathlib import Path

from envs.errors import SparringError
from evaluation.advisor.review import is_run
from evaluation.advisor.review.sources import read_story
from tests.envs.slay.test_histories import written
from tests.fuzz.cases import Case, json_file

NATIVE = True


def samples():
    # With another seed, a history is rebuilt from its record.
    for character, floors, seed in (("silent", 3, "5"), ("defect", 8, "1"), ("watcher", 19, "5")):
        record = written(5, character, floors) | {"seed_played": seed}
        yield Case({}, [json_file(json.dumps(record))])
    record = written(5, "ironclad", 19) | {
        "is_trial": True,
        "items_purchased": ["Anger+1", "Omamori", "Fire Potion"],
        "item_purchase_floors": [3, 3, 3],
        "items_purged": ["Strike_R"],
        "items_purged_floors": [3],
        "potions_floor_usage": [5],
        "neow_bonus_log": {"cardsUpgraded": ["Bash"]},
        "rewards_skipped": [{"floor": 2, "relics": [], "potions": ["Fire Potion"]}],
        "potion_use_per_floor": [[], [], [], [], ["Fire Potion"]],
        "event_choices": [{"floor": 4, "event_name": "Big Fish", "player_choice": "Banana"}],
        "campfire_choices": [{"floor": 6, "key": "SMITH", "data": "Defend_R"}],
    }
    yield Case({}, [json_file(json.dumps(record))])


def check(case):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "history.json")).write_bytes(
            b"\n".join(file.to_bytes() for file in case.files)
        )
        is_run(path)
        try:
            story = read_story(path)
        except SparringError:
            return False
    assert story.visits and all(each.action in each.run.legal() for each in story.decisions)
    for battle in story.battles:
        battle.position.facing(battle.encounter)
    return True
