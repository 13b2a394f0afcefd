"""What a GPU allows, as data."""
