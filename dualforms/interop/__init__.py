"""Other tools' models, read as a problem and an answer to it."""
