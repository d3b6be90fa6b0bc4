"""Generated files, as Jinja templates."""
