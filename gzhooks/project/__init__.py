"""What a project's own files say: config, briefs and git."""
