"""Which floating-point arrays can cross to the device as narrow integers. Facts, never text."""
