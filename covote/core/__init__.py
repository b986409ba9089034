"""What every part needs: errors, whole-file writes, tables, plots and progress."""
