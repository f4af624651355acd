"""An ordinary PyTorch module, which becomes a defense through its YAML file alone."""

import torch
from torch_geometric.nn import GCNConv


class TwoLayers(torch.nn.Module):
    def __init__(self, in_channels, out_channels, hidden):
        super().__init__()
        self.first = GCNConv(in_channels, hidden)
        self.second = GCNConv(hidden, out_channels)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, x, edge_index, edge_weight):
        hidden = self.first(x, edge_index, edge_weight).relu()
        return self.second(self.dropout(hidden), edge_index, edge_weight)
