"""The shared post-processor: from any candidate to its offset, support, certificate and Solution."""
