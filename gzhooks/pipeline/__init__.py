"""Events, state and the rules between them. Pure: time and identity are passed in."""
