"""From bytes to IR. The only package that imports libclang."""
