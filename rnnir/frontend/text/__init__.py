"""Expressions and numerals."""
