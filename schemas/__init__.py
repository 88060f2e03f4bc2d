"""Records, table schemas, model reply types and SQL migrations."""
