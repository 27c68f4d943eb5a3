"""A project folder: its params, presets and set-up."""
