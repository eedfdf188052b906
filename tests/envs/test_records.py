import gzip
import json
from functools import partial

import pytest

from envs.errors import SparringError
from envs.records import read_records

# With no timestamp, so that every test process gives a case the same name.
zipped = partial(gzip.compress, mtime=0)

RECORDS = [{"a": 1}, {"b": "é"}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n\r\n").encode(),
        zipped(LINES.encode("utf-8-sig")),
        json.dumps(RECORDS).encode(),
        json.dumps(RECORDS, indent=2).encode(),
    ],
)
def test_every_spelling_gives_the_same_records(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    assert list(read_records(tmp_path / "file")) == RECORDS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds no records"),
        (b"[]", "holds no records"),
        (LINES.encode()[:-6], "record 2, is not valid JSON"),
        (zipped(LINES.encode())[:-9], "cut-off gzip"),
        (b"\x89PNG\xff", "not UTF-8"),
        (b"[1]", "record 1, is not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, data, message):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(SparringError, match=message) as error:
        list(read_records(tmp_path / "file"))
    assert str(tmp_path) in str(error.value)
