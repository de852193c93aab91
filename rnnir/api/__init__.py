"""The functions that `rnnir` itself offers."""
