"""What people are shown, as paragraphs that a terminal or a host can draw."""
