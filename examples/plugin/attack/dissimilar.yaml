label: Dissimilar
_target_: dissimilar.Dissimilar
