"""Rankings, summaries, the metric catalogue and rules, as pure functions."""
