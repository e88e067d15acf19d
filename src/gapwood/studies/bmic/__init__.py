"""Paper 3: ensembles of a BMIC network and one partner, on monthly prices."""
