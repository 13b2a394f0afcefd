"""The headless model: state, history and results."""
