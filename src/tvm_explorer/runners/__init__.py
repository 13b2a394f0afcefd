"""One small adapter for each device API."""
