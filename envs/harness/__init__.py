"""Any game that speaks JSON-Lines, as `harness/Game-v0`. See docs/protocol.md."""

from _sparring_names import require_ours

require_ours("harnesses")
