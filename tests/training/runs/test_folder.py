import errno
import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from training.runs import atomic, checkpoints
from training.runs.folder import RunFolder


def write(target, steps):
    with checkpoints.writing(target, {"progress": {"steps": steps}}) as draft:
        (draft / "weights").write_text(f"weights at {steps}")


def filled(path, all_steps=(10, 20, 30)):
    run = RunFolder(path)
    for steps in all_steps:
        write(run.checkpoints / str(steps), steps)
        run.metrics.append({"steps": steps})
    return run


def logged_steps(path):
    return [json.loads(line)["steps"] for line in path.read_text().splitlines()]


@given(st.sampled_from(["weights", checkpoints.MANIFEST]), st.floats(0, 0.9), st.booleans())
def test_any_damage_to_the_newest_checkpoint_falls_back_with_a_warning(
    tmp_path_factory, name, where, cut
):
    run = filled(tmp_path_factory.mktemp("run"))
    file = run.checkpoints / "30" / name
    data = file.read_bytes()
    at = int(where * len(data))
    file.write_bytes(data[:at] if cut else data[:at] + b"#" + data[at + 1 :])
    warnings = []
    assert run.find_checkpoint(warnings.append).steps == 20
    assert len(warnings) == 1 and str(file.parent) in warnings[0]


def test_a_bad_sector_falls_back_but_a_lack_of_permission_does_not(tmp_path, monkeypatch):
    run, checksum, warnings = filled(tmp_path), checkpoints._checksum, []

    def failing(file):
        if file.parent.name == "30":
            raise fault
        return checksum(file)

    monkeypatch.setattr(checkpoints, "_checksum", failing)
    fault = OSError(errno.EIO, "Input/output error")
    assert run.find_checkpoint(warnings.append).steps == 20
    assert "cannot be read (Input/output error)" in warnings[0]
    fault = OSError(errno.EACCES, "Permission denied")
    with pytest.raises(PermissionError):
        run.find_checkpoint(print)


def test_a_run_with_no_whole_checkpoint_is_refused_and_not_restarted(tmp_path):
    run = filled(tmp_path, [10])
    (run.checkpoints / "10" / "weights").unlink()
    with pytest.raises(SparringError, match="Every checkpoint is damaged"):
        run.find_checkpoint(print)


def test_a_newer_format_is_refused_by_name_and_not_taken_for_damage(tmp_path):
    run = filled(tmp_path)
    manifest = run.checkpoints / "30" / checkpoints.MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(SparringError, match="sparring-checkpoint format version 99"):
        run.find_checkpoint(print)


def test_a_full_disk_leaves_the_last_good_folder_whole(tmp_path):
    write(tmp_path / "best", 10)
    with (
        pytest.raises(OSError, match=r"Cannot write .*best: No space left"),
        checkpoints.writing(tmp_path / "best", {}) as draft,
    ):
        (draft / "weights").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert checkpoints.verify(tmp_path / "best")["progress"] == {"steps": 10}
    assert [each.name for each in tmp_path.iterdir()] == ["best"]


def test_a_crash_between_the_two_renames_is_undone(tmp_path):
    run = RunFolder(tmp_path)
    write(run.best, 10)
    run.best.rename(tmp_path / f".best{atomic.REPLACED}")
    (tmp_path / f".best{atomic.UNFINISHED}").mkdir()
    with run.locked():
        assert checkpoints.verify(run.best)["progress"] == {"steps": 10}
        assert not list(tmp_path.glob(".best*"))


def test_rewinding_deletes_nothing(tmp_path):
    run = filled(tmp_path)
    aside = run.rewind(10)
    assert run.kept_steps() == logged_steps(run.metrics.path) == [10]
    assert logged_steps(aside / "metrics.jsonl") == [10, 20, 30]
    assert (aside / "20" / "weights").read_text() == "weights at 20"
    assert (aside / "30" / "weights").read_text() == "weights at 30"


def test_a_half_written_line_of_metrics_is_dropped(tmp_path):
    run = filled(tmp_path)
    with run.metrics.path.open("a") as file:
        file.write('{"steps": 4')
    assert run.rewind(30) is None
    assert logged_steps(run.metrics.path) == [10, 20, 30]


def test_a_second_writer_is_refused_until_the_first_is_done(tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(SparringError, match="Another trainer"):
        RunFolder(tmp_path).check_usable()
    RunFolder(tmp_path).check_usable()


@pytest.mark.parametrize("name", ["settings.json", "model.zip", "metrics.jsonl"])
def test_a_folder_with_other_peoples_files_is_refused(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(SparringError, match=f"holds {name}, but no run"):
        RunFolder(tmp_path).check_usable()


@given(st.integers(1, 12), st.integers(1, 300))
def test_thinning_keeps_the_newest_and_no_more_than_asked(most, count):
    kept = []
    for steps in range(1, count + 1):
        kept = checkpoints.thin([*kept, steps], most)
    assert len(kept) == min(most, count)
    newest = min(most, count, 2)
    assert kept[-newest:] == list(range(count - newest + 1, count + 1))


def test_thinning_leaves_no_half_of_a_run_without_a_checkpoint():
    kept = []
    for steps in range(1, 3000):
        kept = checkpoints.thin([*kept, steps], 8)
        assert max(b - a for a, b in pairwise([0, *kept])) <= max(1, steps / 2)
