"""A thread as one log of records: its order, its deltas and its conflicts."""
