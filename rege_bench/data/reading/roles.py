"""Which input gives the features, the labels and the split, and for which nodes."""

from dataclasses import replace

from rege_bench.data.reading import answers
from rege_bench.data.reading.network import ByNode, Network
from rege_bench.data.reading.node_table import NodeTable, node_table
from rege_bench.data.reading.options import Column, Reading, is_none
from rege_bench.data.reading.table import Table, listing
from rege_bench.errors import require

Given = Table | ByNode | None


class Roles:
    """What is not given comes from the network, if that has any. A table may have several roles."""

    def __init__(
        self,
        network: Network,
        features: Given,
        labels: Given,
        split: Given,
        reading: Reading,
        *,
        predicts: bool,
    ) -> None:
        self._network, self._reading = network, reading
        self._tables: dict[Table, NodeTable] = {}
        self._uses: dict[NodeTable, dict[int, str]] = {}
        self.features = self._with_ids(network.features if features is None else features)
        if labels is None and reading.label_column is not None:
            labels = _first_table("label_column", features, network.features)
        elif labels is None and features is None and isinstance(self.features, NodeTable):
            named = answers.named_as_label(self.features)  # Among a graph file's attributes.
            labels = network.features if len(named) == 1 else None
        if split is None and reading.split_column is not None:
            split = _first_table("split_column", labels, features, network.features)
        if predicts:  # New nodes' table need not have the columns of the answers.
            labels = None if self._lacks(labels, reading.label_column) else labels
            split = None if self._lacks(split, reading.split_column) else split
        self.labels = self._labels(network.labels if labels is None else labels)
        self.split = self._split(network.split if split is None else split)
        self._require_id_column_used()

    def _lacks(self, given: Given, column: Column | None) -> bool:
        if not isinstance(given, Table) or column is None:
            return False
        rows = self._rows(given)
        return rows is self.features and not rows.table.matches(column)

    def _with_ids(self, given: Given) -> NodeTable | ByNode | None:
        if isinstance(given, Table):
            return self._rows(given)
        if given is None or given.follows is None or len(given) != len(given.follows):
            return None if given is None else self._network.placed(given)
        # An array beside a DataFrame that is indexed by node is in the graph's own order.
        rows = self._rows(given.follows)
        if given.ids is None and self._network.fixed and rows.id_column == rows.table.index:
            return self._network.placed(given)
        name = rows.table.name
        require(len(rows.ids) == len(given), f"{name} repeats rows. Make {given.name} its column.")
        return replace(given, ids=rows.ids, note=f"{given.name}: one for each row of {name}.")

    def _rows(self, table: Table) -> NodeTable:
        if table not in self._tables:
            self._tables[table] = node_table(table, self._network, self._reading)
            self._uses[self._tables[table]] = {}
        return self._tables[table]

    def _labels(self, given: Given) -> ByNode | None:
        if isinstance(given, ByNode):
            given = replace(given, values=answers.label_list(given.name, given.values))
        rows = self._with_ids(given)
        if not isinstance(rows, NodeTable):
            return rows
        columns = answers.label_columns(
            rows, self._reading, has_features=rows is self.features, nodes=len(self._network.ids)
        )
        require(rows.id_column not in columns, f"{rows.table.name}: the labels are its ids.")
        self._uses[rows].update(dict.fromkeys(columns, "the label"))
        return answers.labels_in(rows, columns)

    def _split(self, given: Given) -> ByNode | None:
        rows = self._with_ids(given)
        if not isinstance(rows, NodeTable):
            return rows
        parts, columns = answers.split_in(rows, self._reading)
        self._uses[rows].update(dict.fromkeys(columns, "the split"))
        return parts

    def _require_id_column_used(self) -> None:
        wanted = self._reading.id_column
        if wanted is None:
            return
        for rows in self._uses:
            if rows.id_column in ([None] if is_none(wanted) else rows.table.matches(wanted)):
                return
        require(self._uses, "dataset.id_column needs a table of features, labels or a split.")
        table = next(iter(self._uses)).table
        if is_none(wanted):
            self._network.placed(ByNode(table.name, table.lines))
            return
        title = table.title(table.find(wanted, "id_column"))
        raise table.unclear(
            f"{title} holds few of the graph's ids.", "Name another with dataset.id_column."
        )

    def answer_columns(self, rows: NodeTable) -> dict[int, str]:
        """The columns of the features' table that hold the labels or a split, with the reason."""
        found = dict.fromkeys(answers.split_columns(rows), "the split")
        if "the label" not in self._uses[rows].values() and not self._reading.raw_features:
            found.update(dict.fromkeys(answers.named_as_label(rows), "named like a label"))
        for other, uses in self._uses.items():
            for k, use in uses.items():
                same = (
                    [k] if other is rows else rows.table.matches(other.table.plain_names[k] or "?")
                )
                found.update(dict.fromkeys(same, use))
        for given, use in ((self.labels, "the label"), (self.split, "the split")):
            if given is not None and given.column is not None:
                found.update(dict.fromkeys(rows.table.matches(given.column), use))
        return {k: use for k, use in found.items() if k != rows.id_column}

    def notes(self) -> list[str]:
        """How each table was read."""
        notes = []
        for rows, uses in self._uses.items():
            table = rows.table
            how = [f"{len(table):,} nodes", *table.how]
            for use in dict.fromkeys(uses.values()):
                how.append(f"{use} from {listing(table.title(k) for k in uses if uses[k] == use)}")
            notes.append(f"{table.name}: {'; '.join(how)}.")
        arrays = (self.features, self.labels, self.split)
        return notes + [given.note for given in arrays if isinstance(given, ByNode) and given.note]


def _first_table(setting: str, *candidates: Given) -> Table:
    tables = [given for given in candidates if isinstance(given, Table)]
    require(tables, f"dataset.{setting} needs a table, in dataset.labels or dataset.features.")
    return tables[0]
