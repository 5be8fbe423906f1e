"""Re-ranking with floors. It has nothing to fit, and so no model and no place in the registry."""
