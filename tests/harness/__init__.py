"""What the outside checks share. docs/testing.md says how to add a case."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
