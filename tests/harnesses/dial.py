"""A server with a continuous action, plain and in batches. A game is two turns of a dial.

A turn pays the sum of its action. GAME and LEGAL, as JSON, change the declaration and the mask.
"""

import json
import os
import struct
import sys

GAME = {"protocol": 1, "observation": {"turns": {"shape": [1]}}, "agents": ["heuristic"]}
GAME |= {"continuous": {"low": [0.1, -2], "high": [0.3, -1]}} | json.loads(os.getenv("GAME", "{}"))
LEGAL, DISCRETE = json.loads(os.getenv("LEGAL", "null")), "actions" in GAME
BEST, out, turns = [2] * DISCRETE + [0.3, -1], sys.stdout.buffer, {}


def act(game, action):
    *chosen, first, second = action
    assert chosen in ([], [0], [2]) and 0.1 <= first <= 0.3 and -2 <= second <= -1, action
    turns[game] += 1
    return sum(action)


def view(reward=0):
    ending = {"result": [0]} if turns[None] == 2 else {"legal": LEGAL} if LEGAL else {}
    shown = {"observation": {"turns": [turns[None]]}, "rewards": [reward]}
    return {"view": shown | ending | {"info": {"turns": turns[None]}}}


def record(game, moves=0, reward=0):
    head = struct.pack("<BBibHf", 0, turns[game] == 2, -1, 0, moves, reward)
    return head + b"\x05" * DISCRETE + struct.pack("<f", turns[game])


for request in map(json.loads, sys.stdin):
    kind, games, reply, records = request["type"], request.get("games", [None]), {}, []
    if kind.startswith("reset"):
        turns |= dict.fromkeys(games, 0)
    if kind == "hello":
        reply = {"game": GAME, "offers": sys.argv[1:]}
    elif kind in ("reset", "view", "act"):
        reply = view(act(None, request["action"])) if kind == "act" else view()
    elif kind == "suggest":
        reply = {"action": BEST}
    elif kind == "reset_batch":
        records = list(map(record, games))
    elif kind == "act_batch":
        paid = list(map(act, games, request["actions"]))
        records = [record(game, 1, reward) for game, reward in zip(games, paid, strict=True)]
        reply = {"infos": [{"turns": turns[game]} for game in games]}
    elif kind == "suggest_batch":
        records = [struct.pack("<" + "i" * DISCRETE + "2f", *BEST)] * len(games)
    size = {"bytes": sum(map(len, records))} if records else {}
    line = json.dumps({"id": request["id"], "ok": True, **reply, **size})
    out.write(b"".join([line.encode(), b"\n", *records]))
    out.flush()
