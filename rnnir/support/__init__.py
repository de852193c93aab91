"""Plumbing: files, progress, tables and optional packages."""
