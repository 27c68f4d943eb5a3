"""The `lowshot` command."""
