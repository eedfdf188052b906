"""A server written from docs/protocol.md alone, which misbehaves as its variables ask.

Take one to three sticks, and whoever takes the last wins. FAULT strikes at the request type AT.
"""

import json
import os
import sys
import time

FAULT, AT, STYLE = (os.environ.get(name, "") for name in ("FAULT", "AT", "STYLE"))
#: If set, only the game with this seed is struck.
SEED = os.environ.get("SEED")
OWN = STYLE == "own"
GAME = {"protocol": 1, "name": "Nim é棒", "seats": 2, "agents": ["heuristic"], "stats": ["left"]}
if not OWN:
    GAME |= {"observation": {"sticks": {"shape": [1], "low": 0, "high": 12}}, "actions": 3}
    GAME["end_turn"] = 0
GAME |= json.loads(os.environ.get("DECLARE", "{}"))
out = sys.stdout.buffer


def action_for(take):
    return {"take": take} if OWN else take - 1


def view():
    if not sticks:
        return {"result": [1, -1] if seat else [-1, 1], "stats": {"left": 0}}
    seen = {"sticks": sticks} if OWN else {"observation": {"sticks": [sticks]}}
    legal = [action_for(take) for take in (1, 2, 3) if take <= sticks]
    return {"seat": seat, "legal": legal, "stats": {"left": sticks}, **seen}


def say(message):
    line = json.dumps(message, ensure_ascii=False)
    if STYLE == "godot":
        line = json.dumps(json.loads(line, parse_int=float), ensure_ascii=False)
        line = f'\r\n{{"news": "é"}}\r\n{{"id": null}}\n\ufeff{line}\r'
    out.write(line.encode() + b"\n")
    out.flush()


def strike(reply):
    print("the last words", file=sys.stderr, flush=True)
    if FAULT == "exit":
        sys.exit(3)
    elif FAULT == "hang":
        time.sleep(600)
    elif FAULT == "slow":
        while not os.path.exists(os.environ["GATE"]):  # noqa: PTH110
            time.sleep(0.01)
    elif FAULT == "broken":
        out.write(b'{"id": 1, "ok": tr\n')
    elif FAULT == "latin":
        out.write('{"news": "é"}\n'.encode("latin-1"))
    elif FAULT == "nan":
        reply["events"] = [float("nan")]
    elif FAULT == "wrong_id":
        reply["id"] += 1
    elif FAULT == "no_id":
        del reply["id"]
    elif FAULT == "refuse":
        reply |= {"ok": False, "error": {"message": "not today"}}
    elif FAULT == "patch":
        reply.get("view", reply).update(json.loads(os.environ["PATCH"]))
    elif FAULT == "blab":
        said = f"{os.environ['TOKEN']} {sys.argv[1:]}"
        print(said, file=sys.stderr, flush=True)
        out.write(f"{{{said}\n".encode())
    elif FAULT == "close":
        os.close(1)
        time.sleep(600)
    elif FAULT == "noisy":
        sys.stderr.write("noise\n" * 200_000)
    while FAULT == "flood":
        sys.stderr.write("the last words\n" * 4096)
    while FAULT == "endless":
        out.write(b"x" * 65536)
    while FAULT == "chatter":
        out.write(b'{"news": 1}\n\n' * 4096)


if path := os.environ.get("FAMILY"):
    import subprocess

    sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
    young = [subprocess.Popen(sleeper), subprocess.Popen(sleeper, process_group=0)]
    with open(path, "w") as file:  # noqa: PTH123
        print(os.getpid(), *(each.pid for each in young), file=file)
if STYLE == "godot":
    out.write("\ufeffGodot Engine v4.3\r\n[info] 4.3 \u2713\r\n".encode() + b"\xff\r\n")
if STYLE == "prompt":
    out.write(b"Loading... ")

seed = sticks = seat = luck = None
for line in sys.stdin:
    request = json.loads(line)
    kind, reply = request["type"], {"id": request["id"], "ok": True}
    if kind == "hello":
        reply |= {"game": GAME, "offers": os.environ.get("OFFERS", "").split()}
    elif kind == "snapshot":
        reply["state"] = [sticks, seat, luck]
    elif kind == "restore":
        sticks, seat, luck = request["state"]
        sticks += STYLE == "forgetful"
        luck = luck if STYLE == "cheat" else request.get("seed", luck)
    elif kind == "reset":
        seed = request["seed"]
        sticks, seat = request["options"].get("sticks", 9 + seed % 3), 0
        luck = seed
    elif kind == "act":
        sticks -= request["action"]["take"] if OWN else request["action"] + 1
        seat = 1 - seat
        if STYLE in ("lucky", "cheat") and sticks > 1:  # A stick may roll off the table.
            luck = (luck + 1) * 48271 % 2147483647
            sticks -= luck // 7 % 2
    elif kind == "suggest":
        reply["action"] = action_for(sticks % 4 or 1)
    if kind in ("reset", "act", "view"):
        reply["view"] = view()
    if kind == AT and SEED in (None, str(seed)):
        strike(reply)
    say(reply)
