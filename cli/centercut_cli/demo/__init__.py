"""The demo, and the sample bank that it runs against."""
