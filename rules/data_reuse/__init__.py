"""The data-reuse rule."""
