# REGE's Figure 3: the radii of the karate club.
grids:
  - task=radii dataset=karate
