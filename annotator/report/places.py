"""File names as a review service knows them: from the top of the repository."""

from __future__ import annotations

import os
from pathlib import Path

from annotator.engine.project.ignoring import work_tree


def repository_root() -> Path:
    """The current folder, outside a repository."""
    return work_tree(Path.cwd()) or Path.cwd()


def from_root(path: Path, root: Path) -> Path:
    """Absolute if it lies elsewhere."""
    real = Path(os.path.realpath(path))
    return real.relative_to(root) if real.is_relative_to(root) else real
