"""The one training loop: schedules, validation and model selection."""
