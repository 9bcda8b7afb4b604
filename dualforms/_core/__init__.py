"""What every layer needs: input checks, text, files, threads and memory, and the compiler's helpers."""
