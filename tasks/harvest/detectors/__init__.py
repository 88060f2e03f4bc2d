"""Detectors: candidates found without a model."""
