"""The dock for the theory itself, on tiles or on objects."""
