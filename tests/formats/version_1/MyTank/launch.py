"""Starts Sparring's Tank Royale bot with the arguments in launch.json."""

import importlib
import json
import sys
from pathlib import Path

path = Path(__file__).with_name("launch.json")
sys.path.insert(0, json.loads(path.read_bytes())["sparring"])
importlib.import_module("training.tank_bot.folder").boot(path)
