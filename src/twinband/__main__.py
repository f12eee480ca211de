"""`python -m twinband`, which is how torchrun starts it."""

from twinband.cli import main

if __name__ == "__main__":
    main()
