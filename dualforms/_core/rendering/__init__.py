"""One renderer of a `Description` for each output: `plain`, `html` and `latex`."""
