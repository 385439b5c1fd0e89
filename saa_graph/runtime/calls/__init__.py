"""Which stored answer or child run belongs to which call of a node."""
