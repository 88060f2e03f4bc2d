"""Findings in and out: the goal harness's Markdown register, JSON, CSV and Parquet."""
