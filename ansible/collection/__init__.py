"""The fixed files of the collection settle.aws. The binary adds a module for each of its own."""
