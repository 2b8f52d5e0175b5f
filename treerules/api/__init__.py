"""The public functions that make rules: `train`, `compare`, `build` and the importers."""
