"""From overrides to jobs, launchers and a summary. The only package that imports Hydra."""
