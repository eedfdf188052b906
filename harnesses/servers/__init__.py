"""Our own games that speak the protocol."""
