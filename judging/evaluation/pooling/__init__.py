"""Which images to judge next, and what a partly judged pool says about a measure. See docs/pooling.md."""
