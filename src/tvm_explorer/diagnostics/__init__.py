"""The analyses, and the rules that explain what they find."""
