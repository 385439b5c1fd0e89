"""The symbol table: the classes of the given sources, of the mapping tables and of our own API."""
