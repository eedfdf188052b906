"""A parser with the fault that `FAULT` names, for the tests of the fuzzer itself."""

import ctypes
import os
import time

from tests.fuzz.cases import Case, File


def samples():
    yield Case({}, [File("json", {"count": 1})])


def check(case):
    if os.environ["FAULT"] == "waiting":
        time.sleep(0.6)
    content = case.files[0].content if case.files else None
    if not (isinstance(content, dict) and content.get("count") == -1):
        return True
    match os.environ["FAULT"]:
        case "exception":
            raise IndexError("planted")
        case "crash":
            ctypes.string_at(0)
        case "hang":
            sum(range(1 << 62))  # In C, where no handler of Python's could end it.
        case "memory":
            b"x" * (120 << 20)
    return False
