"""Soda's three languages in (SodaCL, and contracts of versions 3 and 4), and version 4 out."""
