"""What a model may say about an artifact. Code sets every other field of a memory."""

from pydantic import BaseModel, Field

from rowen.schemas.memories import Category, Importance, Outcome, Type


class ProposedMemory(BaseModel):
    quote: str = Field(description="One passage of the artifact, copied exactly, that shows it.")
    text: str = Field(description="The fact, in one to three sentences that stand alone.")
    type: Type
    category: Category
    importance: Importance
    confidence: float = Field(description="From 0 to 1.")
    tags: list[str] = []
    outcome: Outcome | None = Field(default=None, description="For an episodic memory only.")


class ProposedMemories(BaseModel):
    memories: list[ProposedMemory]
