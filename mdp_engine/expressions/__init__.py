"""The expression language of world files."""
