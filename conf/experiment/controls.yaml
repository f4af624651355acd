# What REGE's radii and recipe are worth, under Meta at 10 %.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs defense=rege_d
  - dataset=cora,citeseer,cora_ml,polblogs defense=rege_d defense.noise=0
  - dataset=cora,citeseer,cora_ml,polblogs defense=rege_d defense.shuffle_radii=true
  - dataset=cora,citeseer,cora_ml,polblogs defense=rege_d defense.recipe=text
