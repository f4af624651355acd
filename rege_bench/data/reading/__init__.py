"""Users' graphs and node tables. Libraries parse the formats, and this package interprets them.

`sources` opens a file, and gives a `Table` of cells or a `Network` of ids and edges. `assemble`
joins a network with its node tables. docs/input.md states the rules for users.
"""
