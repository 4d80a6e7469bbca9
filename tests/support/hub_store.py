"""What the Hub stand-in remembers: repositories of commits, and large files by their hash."""

import hashlib
from dataclasses import dataclass, field


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def is_large(path):
    """The Hub's default .gitattributes sends these kinds of file through LFS."""
    return path.endswith((".parquet", ".safetensors", ".png", ".jpg"))


@dataclass
class Repo:
    name: str
    private: bool = True
    #: A Xet V2 repository knows large files by their Xet hash alone, and takes none by LFS.
    xet_only: bool = False
    #: Each commit's files, {path: content}, by its id and in order.
    commits: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    large: dict = field(default_factory=dict)

    def __post_init__(self):
        self.commit({".gitattributes": b"*.parquet filter=lfs diff=lfs merge=lfs -text\n"})

    @property
    def head(self):
        return next(reversed(self.commits))

    @property
    def files(self):
        return self.commits[self.head] if self.commits else {}

    def commit(self, changes):
        """A path whose content is None is deleted."""
        files = {p: c for p, c in {**self.files, **changes}.items() if c is not None}
        listing = [self.name, len(self.commits), *((p, git_id(c)) for p, c in files.items())]
        self.commits[git_id(repr(listing).encode())] = files
        return self.head

    def resolve(self, revision):
        if revision in (None, "main"):
            return self.head
        return self.tags.get(revision, revision if revision in self.commits else None)

    def entries(self, commit):
        """Every folder and file of a commit, as the tree endpoint describes them."""
        found = {}
        for path, content in sorted(self.commits[commit].items()):
            parts = path.split("/")
            for folder in ("/".join(parts[:n]) for n in range(1, len(parts))):
                found[folder] = {"type": "directory", "path": folder, "oid": "0" * 40, "size": 0}
            found[path] = {
                "type": "file",
                "path": path,
                "oid": git_id(content),
                "size": len(content),
            }
            if is_large(path) and not self.xet_only:
                found[path]["lfs"] = {
                    "oid": sha256(content),
                    "size": len(content),
                    "pointerSize": 130,
                }
        return found
