"""Rowen's tests."""
