"""Adapters that run other libraries' attacks and defenses."""
