"""Rewrites C and C++ to run well on GPUs. The public interface is `annotator.api`."""

__version__ = "0.1.0"
