"""Programs to run and read: `python -m twinloop.examples.NAME`."""
