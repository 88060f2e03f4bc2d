"""SpecStory, which saves the chats of other agents as Markdown in a repository."""
