"""Run the command line as ``python -m skseed``."""

from skseed.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
