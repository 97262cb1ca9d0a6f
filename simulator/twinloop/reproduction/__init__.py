"""`twinloop reproduce`: the papers' claims beside our measurements."""
