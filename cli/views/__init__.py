"""How each answer looks in a terminal."""
