"""Finding, decoding and preparing pictures, and phase noise."""
