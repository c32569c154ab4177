"""What a human is shown of a run: the facts, their wording, and the patch."""
