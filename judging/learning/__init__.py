"""What a study's labels teach: profiles, categories, weights, and honest measures of the gain."""
