"""One Prefect flow per module, each readable as the list of its steps."""
