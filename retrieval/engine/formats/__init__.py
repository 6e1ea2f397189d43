"""What is particular to each kind of picture file. `retrieval.engine.picture` is the way in."""
