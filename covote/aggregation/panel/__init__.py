"""The panel model; docs/panel-model.md has its equations.

Inside this package a matrix is (class, item) in single precision, because NumPy sums and compares
across a short first axis many times faster than along a short last one.
"""

from covote.aggregation.panel.estimator import Panel

__all__ = ["Panel"]
