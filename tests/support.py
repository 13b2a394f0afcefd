"""Helpers that several test folders share."""

import os

import pytest


def require(condition, reason):
    """Skip on a user's machine, but fail in CI, where everything must be installed."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
