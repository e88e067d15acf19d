"""The three papers' experiments and their scoreboard."""
