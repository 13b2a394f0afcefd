"""Reads the TE schedule language that TVM 0.20 removed. docs/classic.md has the design."""
