"""Scoring candidates against labels."""
