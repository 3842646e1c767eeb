"""Whole pages and whole folders."""
