"""`python -m nbboot`."""

from nbboot.cli import main

if __name__ == "__main__":
    main()
