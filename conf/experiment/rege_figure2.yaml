# REGE's Figure 2: three measures of the data radii against degree.
grids:
  - task=radii dataset=polblogs dataset.lcc=true
