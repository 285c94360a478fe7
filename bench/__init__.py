"""Compares settle with the tools that it replaces. docs/performance.md gives the method."""
