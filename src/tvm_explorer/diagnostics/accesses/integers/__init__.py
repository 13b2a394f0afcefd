"""Reasoning about indices and guards. Nothing here knows of TVM."""
