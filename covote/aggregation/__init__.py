"""Tables of votes, scores and gold in; labels with probabilities out."""

from covote.aggregation.panel import Panel

__all__ = ["Panel"]
