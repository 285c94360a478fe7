"""The binary sets these when it writes the collection."""

VERSION = ""
# Empty in the collection's archive, which may be installed anywhere.
EXECUTABLE = ""
