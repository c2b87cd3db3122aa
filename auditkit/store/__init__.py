"""What users keep between runs: models, settings, reviews and outputs."""
