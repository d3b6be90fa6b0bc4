"""What this machine has for `annotate`, found by trying each tool."""
