"""Figure functions, shared by every page: tables in, SVG out."""
