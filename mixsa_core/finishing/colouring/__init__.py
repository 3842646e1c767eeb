"""Colouring pages, and books of them."""
