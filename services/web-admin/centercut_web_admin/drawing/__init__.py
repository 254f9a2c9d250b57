"""Geometry of the plots and graphs. Templates turn it into SVG."""
