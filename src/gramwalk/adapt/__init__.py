"""New models from finished ones: mixed, pruned or quantised."""
