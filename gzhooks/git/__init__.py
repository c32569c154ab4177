"""What we ask of git. Nothing here knows of runs or of the config."""
