"""Building programs, running them and counting their copies."""
