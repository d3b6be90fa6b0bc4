"""Which loads of a kernel may be predicted from those before them."""
