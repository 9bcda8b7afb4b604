"""`python -m dualforms`."""

from dualforms.cli import main

if __name__ == "__main__":
    main(prog_name="dualforms")
