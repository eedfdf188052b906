"""The standard env APIs, each written once over any Batch. Views hand out copies."""
