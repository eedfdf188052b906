import json
from pathlib import Path

import pytest

from envs.errors import SparringError
from envs.records import read_records
from evaluation.conformance import main

DATA = Path(__file__).parents[1] / "envs/slay/data"


def result_of(capsys, *arguments):
    code = main(["slay", *map(str, arguments)])
    output = capsys.readouterr()
    return code, json.loads(output.out), output.err


def test_files_of_several_kinds_are_counted_together(capsys):
    code, result, _ = result_of(capsys, DATA / "rng.json", DATA / "starts.jsonl.gz")
    assert code == 0
    assert [result[key] for key in ("records", "exact", "excused", "first_mismatch")] == [
        48,
        48,
        0,
        None,
    ]


def test_tier_keeps_only_its_fights(capsys):
    tiers = [fight["tier"] for fight in read_records(DATA / "fights.jsonl.gz")]
    _, result, _ = result_of(capsys, DATA / "fights.jsonl.gz", "--tier", "starter,act1")
    assert 0 < result["records"] == len(tiers) - tiers.count("full")


def test_a_mismatch_is_named_and_fails(capsys, tmp_path):
    run = next(read_records(DATA / "runs.jsonl.gz"))
    run["steps"][1]["state"]["gold"] = -5
    path = tmp_path / "[bold]run.json"
    path.write_text(json.dumps(run))
    code, result, report = result_of(capsys, path)
    first = result["first_mismatch"]
    assert code == 1
    assert (first["record"], first["decision"], first["field"]) == (
        f"run {run['id']}",
        1,
        "state.gold",
    )
    assert f"{path}, run {run['id']}, decision 1, state.gold" in report


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"hello": 1}, "it is no generator vector"),
        ({"steps": []}, "seed_value"),
        ({"seed_played": "1", "character_chosen": "THE_HERMIT"}, "a mod adds"),
        ({"_type": "state:floor"}, "must begin with"),
        ({"relic_pools": {}, "seed_value": "1", "ascension": 99}, "ascension is 99"),
    ],
)
def test_a_record_that_cannot_be_replayed_is_bad_input(tmp_path, record, message):
    (tmp_path / "file").write_text(json.dumps(record))
    with pytest.raises(SparringError, match=f"record 1, cannot be replayed.*{message}"):
        main(["slay", str(tmp_path / "file")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slai", "x"], "Did you mean 'slay'"),
        (["slay", "missing.json"], "Cannot read missing.json"),
        (["slay", "x", "--tier", "act"], "Did you mean 'act1'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(SparringError, match=message):
        main(arguments)


@pytest.mark.parametrize(
    ("odd", "key", "code"),
    [
        ('{"seed_played": "1", "character_chosen": "IRONCLAD", "is_trial": true}', "skipped", 0),
        ('{"seed_played": "1", "character_chosen": "THE_HERMIT"}', "skipped", 0),
        ('{"seed_played": "1", "character_chosen": "IRONCLAD"}', "errors", 2),
        ('{"seed_played": ', "errors", 2),
        ("", "errors", 2),
    ],
)
def test_a_file_that_cannot_be_used_costs_no_other_its_results(capsys, tmp_path, odd, key, code):
    (path := tmp_path / "odd.run").write_text(odd)
    found, result, report = result_of(capsys, DATA / "rng.json", path, DATA / "starts.jsonl.gz")
    assert (found, result["records"], result["exact"]) == (code, 48, 48)
    assert len(result[key]) == 1 and str(path) in result[key][0] and result[key][0] in report
