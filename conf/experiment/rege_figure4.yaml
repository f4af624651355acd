# REGE's Figure 4 draws the radii of Figure 3.
include:
  - rege_figure3
