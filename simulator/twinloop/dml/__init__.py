"""Distributed training under attack: a server, T workers, an attacker and a defense."""
