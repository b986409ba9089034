"""Finding, loading and cropping pictures, and phase noise."""
