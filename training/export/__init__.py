"""The torch-free export of a policy: `exporter.Exporter` writes one, and the command copies it."""
