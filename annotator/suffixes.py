"""What a file's suffix says about it."""

CXX_SOURCES = frozenset({".cc", ".cpp", ".cxx", ".c++", ".C"})
CXX_HEADERS = frozenset({".hh", ".hpp", ".hxx"})
CXX_FILES = CXX_SOURCES | CXX_HEADERS
SOURCES = CXX_SOURCES | {".c"}
HEADERS = CXX_HEADERS | {".h"}
