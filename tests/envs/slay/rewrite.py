"""After a change of rules: `python -m tests.envs.slay.rewrite`, and then read the diff.

It plays the stored playthroughs again. With `--cut` it also cuts each sampled trace at its first
difference, which is right only where the traces' simulator has the rule wrong.
"""

import gzip
import json
import sys
from pathlib import Path

from envs.records import read_records
from envs.slay.conformance.fights import check_fight
from envs.slay.conformance.runs import check_run
from envs.slay.content import CHARACTERS
from tests.envs.slay.playthroughs import path, playthrough

DATA = Path(__file__).parent / "data"


def cut(name, check):
    kept = []
    for record in read_records(DATA / name):
        if difference := check(record).difference:
            print(f"{name}, {record['id']}: {difference}"[:200])
            if difference.decision is None:
                continue
            record = {key: record[key] for key in record if key not in ("outcome", "after")}
            if not check(record).exact:
                record["steps"] = record["steps"][: difference.decision]
        kept.append(json.dumps(record, separators=(",", ":")) + "\n")
    (DATA / name).write_bytes(gzip.compress("".join(kept).encode(), mtime=0))


if __name__ == "__main__":
    for character in CHARACTERS:
        path(character).write_text("\n".join(playthrough(character)) + "\n", "utf-8")
    if "--cut" in sys.argv:
        cut("fights.jsonl.gz", check_fight)
        cut("runs.jsonl.gz", check_run)
