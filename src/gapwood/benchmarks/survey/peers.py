"""The survey's peers, and what of ours is set against them."""

PEER_TREES = 500
PEER = f"scikit-learn forest, {PEER_TREES} trees"
PLAIN_FOREST = "our forest, set up like scikit-learn's"
READER, PEER_READER = "read_table", "pandas.read_csv"
