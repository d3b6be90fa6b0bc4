"""The error that the command line reports without a traceback."""


class AnnotateError(Exception):
    """Bad usage or bad input; the message tells the user what to change."""
