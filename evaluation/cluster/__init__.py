"""Ray clusters, whose nodes share no files. Most callers need only `evaluation.parallel`."""
