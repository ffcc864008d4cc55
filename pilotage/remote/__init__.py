"""What running across machines needs, given that they share no disk."""
