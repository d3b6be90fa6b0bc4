"""Loop perforation: fewer iterations, and fix-up code for the outputs of the others."""
