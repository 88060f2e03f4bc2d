"""The DuckDB register: its file, and one module per thing stored in it."""
