"""The typed, frozen program representation that every later stage reads."""
