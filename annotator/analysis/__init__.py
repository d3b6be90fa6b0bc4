"""Facts about a program: what touches which memory, and where it should live."""
