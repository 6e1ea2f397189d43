"""Commands that work on files alone, without Django or a database."""
