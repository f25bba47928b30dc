"""Separate objects: finding them, scoring them, editing them and measuring them."""
