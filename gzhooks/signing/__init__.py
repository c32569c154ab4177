"""Signs attestations with SSH keys, and checks them against a signers file."""
