"""Which images to judge next, and what a partly judged pool says about MAP. See docs/pooling.md."""
