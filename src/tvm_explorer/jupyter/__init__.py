"""The widget and the magic."""
