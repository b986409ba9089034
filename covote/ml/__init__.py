"""Neural networks. The only package that imports torch."""
