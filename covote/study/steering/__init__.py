"""An adaptive study's side of the loop: it deals from stored priorities, and fits nothing."""
