"""The data plan: which buffers stay on the device, and which copies remain."""
