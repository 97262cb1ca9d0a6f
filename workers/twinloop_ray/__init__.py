"""The Ray backend: start-up, the server and worker actors, and tasks. No other package imports Ray."""
