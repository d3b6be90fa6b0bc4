"""Load approximation: a loop's last iterations predict their loads from the earlier ones."""
