"""Audit sampling: plan a sample, select it, and evaluate what the auditor found. No model."""
