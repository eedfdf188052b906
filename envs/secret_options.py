"""Options that may hold passwords and tokens, whose values no file or report may have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

SECRET_OPTIONS = ("env_vars",)


def names_in(secret: object) -> str:
    """All that is kept of a secret option."""
    return ", ".join(map(str, secret)) if isinstance(secret, Mapping) else "..."


def without_secrets(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: f"<{names_in(value)}>" if name in SECRET_OPTIONS else value
        for name, value in options.items()
    }
