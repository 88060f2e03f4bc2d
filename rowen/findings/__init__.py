"""The rules of the register: lifecycle, what is told, decisions, effects and forgetting."""
