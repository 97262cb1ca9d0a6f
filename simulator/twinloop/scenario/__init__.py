"""Scenario files: reading them, overriding their keys, and expanding their sweeps."""
