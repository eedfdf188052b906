"""A policy without torch: `exporter.Exporter` writes one, and `shipping.export` hands it on."""
