"""What the agents' hosts share in registering our hooks, and in checking them."""
