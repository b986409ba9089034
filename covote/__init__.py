"""Image labels from people and neural networks together."""
