"""The server that `evaluation.live.rehearse` plays against."""
