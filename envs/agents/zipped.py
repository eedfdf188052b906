"""A MaskablePPO `.zip` as an export, read without running its pickles unless the user trusts it."""

from __future__ import annotations

import base64
import json
import os
import pickle
import zipfile
from pathlib import Path

from envs.agents.export_files import EXPORT_FILES, MAX_MODEL_BYTES
from envs.errors import SparringError, one_line
from envs.stored import MB

#: The paths of the zips whose code may run, separated as in PATH.
TRUST_VARIABLE = "SPARRING_TRUST"
#: What a policy is built from. The rest, such as a learning rate's schedule, is never unpickled.
NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space")
DATA, PARAMETERS, PICKLED = "data", "policy.pth", ":serialized:"


def zip_as_export(path: Path, trust: bool = False) -> dict[str, bytes]:
    """Our own zips hold their export. Any other is converted, which loads torch."""
    try:
        with zipfile.ZipFile(path) as archive:
            holds_export = set(EXPORT_FILES) <= set(archive.namelist())
            names = EXPORT_FILES if holds_export else (DATA, PARAMETERS)
            if sum(archive.getinfo(name).file_size for name in names) > MAX_MODEL_BYTES:
                raise ValueError(f"it is over the limit of {MAX_MODEL_BYTES // MB:,} MB")
            files = {name: archive.read(name) for name in names}
    except Exception as error:  # zipfile has many ways to refuse a file.
        raise SparringError(
            f"{path} is damaged, or is no model ({one_line(error)}). Copy or save it again."
        ) from None
    if holds_export:
        return files

    from envs.agents.sb3 import export_policy
    from envs.agents.unpickling import NotAllowed, load_safely

    trust = trust or _is_trusted(path)
    load = pickle.loads if trust else load_safely
    try:
        data = json.loads(files[DATA])
        kind, arguments, seen, actions = [
            load(base64.b64decode(data[key][PICKLED])) if PICKLED in data[key] else data[key]
            for key in NEEDED
        ]
        return export_policy(kind, arguments, seen, actions, files[PARAMETERS], trust)
    except NotAllowed as error:
        raise SparringError(
            f"{path} names {error}, so loading it would run its code. If you trust it, "
            f"set {TRUST_VARIABLE}={path}, or call load_agent(..., trust=True)."
        ) from None
    except Exception as error:
        raise SparringError(
            f"{path} does not load as a MaskablePPO model ({one_line(error)}). Check the file."
        ) from error


def _is_trusted(path: Path) -> bool:
    named = filter(None, os.environ.get(TRUST_VARIABLE, "").split(os.pathsep))
    return any(Path(each).expanduser().resolve() == path.resolve() for each in named)
