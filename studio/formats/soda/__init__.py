"""Imports SodaCL and Soda contracts of versions 3 and 4, and exports version 4."""
