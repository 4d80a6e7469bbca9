"""`python -m dataset_factory` is the `dataset-factory` command."""

from .cli import main

if __name__ == "__main__":
    main()
