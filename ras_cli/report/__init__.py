"""Draws a stored evaluation, in the terminal and as a page. It computes nothing."""
