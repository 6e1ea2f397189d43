"""Search under any distance: TriGen bends it towards a metric, and a pivot table prunes with the result."""
