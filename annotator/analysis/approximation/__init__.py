"""Where an approximation would pay, and where it would do harm. Estimates, and no proofs."""
