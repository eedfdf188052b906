"""Nim for many games at once, written from docs/protocol.md alone. It never plays on by itself.

FAULT strikes at the request type AT, if that is about the game with SEED or SEED is unset.
"""

import json
import os
import struct
import sys
import time

FAULT, AT, SEED = (os.environ.get(name, "") for name in ("FAULT", "AT", "SEED"))
GAME = {"protocol": 1, "name": "Nim", "seats": 2, "agents": ["heuristic"], "stats": ["left"]}
GAME |= {"observation": {"sticks": {"shape": [1], "low": 0, "high": 12}}, "actions": 3}
out, games = sys.stdout.buffer, {}


def start(seed):
    return {"seed": seed, "sticks": 9 + seed % 3, "seat": 0}


def act(game, action):
    game["sticks"] -= action + 1
    game["seat"] = 1 - game["seat"]


def suggest(game):
    return (game["sticks"] % 4 or 1) - 1


def result(game):
    return [0, 0] if game["sticks"] else [1, -1] if game["seat"] else [-1, 1]


def view(game):
    left = game["sticks"]
    shown = {"seat": game["seat"], "observation": {"sticks": [left]}, "stats": {"left": left}}
    ending = {"legal": list(range(min(left, 3)))} if left else {"result": result(game)}
    return shown | ending | {"text": f"{left} sticks"}


def record(game, moved, patch):
    left = game["sticks"]
    parts = {
        "seat": [game["seat"]],
        "over": [not left],
        "turn": [-1],
        "result": result(game),
        "moves": [moved and seat != game["seat"] for seat in (0, 1)],
        "rewards": result(game),
        "stats": [left],
        "legal": [(1 << min(left, 3)) - 1],
        "sticks": [left],
    }
    return struct.pack("<BBi2b2H2ffBf", *(n for part in (parts | patch).values() for n in part))


def answer_batch(request, is_struck):
    kind, numbers = request["type"], request["games"]
    patch = json.loads(os.environ["PATCH"]) if is_struck and FAULT == "patch" else {}
    if kind == "suggest_batch":
        return [struct.pack("<i", patch.get("action", suggest(games[n]))) for n in numbers]
    if kind == "reset_batch":
        games.update(zip(numbers, map(start, request["seeds"]), strict=True))
    else:
        for number, action in zip(numbers, request["actions"], strict=True):
            act(games[number], action)
    return [record(games[number], kind == "act_batch", patch) for number in numbers]


for line in sys.stdin:
    request = json.loads(line)
    kind, reply, records = request["type"], {"id": request["id"], "ok": True}, []
    seeds = request.get("seeds") or [games[n]["seed"] for n in request.get("games", ())]
    fault = FAULT if kind == AT and (not SEED or int(SEED) in seeds) else ""
    if kind == "hello":
        reply |= {"game": GAME, "offers": ["something newer", "batch"]}
    elif kind.endswith("_batch"):
        records = answer_batch(request, bool(fault))
        reply["bytes"] = sum(map(len, records)) + (fault == "miscount")
    elif kind == "suggest":
        reply["action"] = suggest(games[None])
    elif kind != "shutdown":
        if kind == "reset":
            games[None] = start(request["seed"])
        elif kind == "act":
            act(games[None], request["action"])
        reply["view"] = view(games[request.get("game")])
    if fault:
        print("the last words", file=sys.stderr, flush=True)
    if fault == "refuse" or request.get("options"):
        reply, records = reply | {"ok": False, "error": {"message": "not today"}}, []
    out.write(json.dumps(reply).encode() + b"\n")
    for each in records:
        out.write(each[:2] if fault in ("exit", "hang") else each)
        out.flush()
        if fault == "exit":
            sys.exit(3)
        time.sleep({"hang": 600, "slow": 0.3}.get(fault, 0))
    out.flush()
