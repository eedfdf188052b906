"""Training on a Ray cluster: actors collect, and the process that ran the command learns."""
