"""Looking into dataset folders."""

import dataset_factory as df


def visible(root):
    """The content of every file that would be published, by path."""
    files = (p for p in root.rglob("*") if p.is_file() and ".dataset-factory" not in p.parts)
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in files}


def rows(root, config="default"):
    """A config's rows by id, each with its `split`."""
    batches = df.Folder.open(root).batches(config)
    return {row["id"]: {**row, "split": split} for split, t in batches for row in t.to_pylist()}
