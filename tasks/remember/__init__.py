"""The steps of writing memories to mem0."""
