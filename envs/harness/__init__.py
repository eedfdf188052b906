"""Any game that speaks JSON-Lines, as `harness/Game-v0`. See docs/protocol.md."""
