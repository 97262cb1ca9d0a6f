"""Data: named sets and users' files, splits, encoding and partitions."""
