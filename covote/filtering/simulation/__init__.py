"""The methods and their baselines on a labelled folder, with simulated workers."""
