"""Separate objects: finding them, judging them, editing them and measuring them."""
