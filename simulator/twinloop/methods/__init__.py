"""The five kinds that run as tasks, and what they share."""
