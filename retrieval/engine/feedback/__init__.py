"""Learning from relevant and non-relevant examples: refined searches, weights and relevance models."""
