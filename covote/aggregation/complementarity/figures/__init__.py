"""The paper's figures, each returned as the bytes of an SVG file."""
