"""What a program copies between the host and the device, and how often."""
