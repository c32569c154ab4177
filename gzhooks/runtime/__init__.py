"""Use cases that read the pipeline's state and move it on."""
