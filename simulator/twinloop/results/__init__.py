"""Results: the run store, and the tables, figures and report that are derived from it."""
