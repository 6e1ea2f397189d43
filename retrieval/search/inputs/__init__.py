"""Ways of asking beyond whole pictures: regions, texts, web addresses, uploads and filters."""
