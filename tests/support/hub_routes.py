"""The Hub's HTTP interface, as far as huggingface_hub and `datasets` use it to publish and load.

Paths, payloads, headers and error codes are those that the client's source sends and expects.
Large files travel by the Git LFS protocol; Xet storage is not imitated.
"""

import base64
import fnmatch
import json
import re
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

import yaml

from .hub_store import Repo, git_id, is_large, sha256

TOKEN = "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"
READ_TOKEN = "hf_madeUpForTheStandInWithReadAccess"
LICENCES = ("mit", "cc-by-4.0", "cc0-1.0", "apache-2.0", "other")


class Call(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Reply(Exception):
    def __init__(self, content=b"", status=200, headers=None):
        self.status, self.headers = status, headers or {}
        self.content = content if isinstance(content, bytes) else json.dumps(content).encode()


def refusal(status, message, code=None, **headers):
    headers |= {"X-Error-Message": message, "Content-Type": "application/json"}
    return Reply({"error": message}, status, headers | ({"X-Error-Code": code} if code else {}))


_REPO = r"([^/]+/[^/]+?)"
_ROUTES = [
    ("POST", r"/api/repos/create", "create"),
    ("POST", r"/api/validate-yaml", "validate_yaml"),
    ("GET", rf"/api/datasets/{_REPO}(?:/revision/([^/]+))?", "info"),
    ("GET", rf"/api/datasets/{_REPO}/tree/([^/]+)(?:/(.*))?", "tree"),
    ("POST", rf"/api/datasets/{_REPO}/paths-info/([^/]+)", "paths_info"),
    ("POST", rf"/api/datasets/{_REPO}/preupload/main", "preupload"),
    ("POST", rf"/api/datasets/{_REPO}/commit/main", "commit"),
    ("POST", rf"/api/datasets/{_REPO}/tag/([^/]+)", "tag"),
    ("PUT", rf"/api/datasets/{_REPO}/settings", "settings"),
    ("POST", rf"/datasets/{_REPO}\.git/info/lfs/objects/batch", "lfs_batch"),
    ("PUT", rf"/storage/{_REPO}/(\w+)", "lfs_put"),
    ("GET|HEAD", rf"/datasets/{_REPO}/resolve/([^/]+)/(.+)", "resolve"),
]


class Routes:
    def __init__(self, url):
        self.url, self.repos = url, {}

    def answer(self, call):
        for methods, pattern, name in _ROUTES:
            if re.fullmatch(methods, call.method) and (found := re.fullmatch(pattern, call.path)):
                try:
                    return getattr(self, name)(call, *(g and unquote(g) for g in found.groups()))
                except Reply as refused:
                    return refused
        return refusal(404, "No such route")

    def _token(self, call, write=False):
        token = call.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in (TOKEN, READ_TOKEN) and (token or write):
            raise refusal(401, "Invalid credentials in Authorization header")
        if write and token != TOKEN:
            raise refusal(403, "You must use a write token")
        return token

    def _repo(self, call, name, write=False):
        token, repo = self._token(call, write), self.repos.get(name)
        if repo is None or (repo.private and not token):
            raise refusal(404 if token else 401, "Repository not found", "RepoNotFound")
        return repo

    def _at(self, call, name, revision):
        repo = self._repo(call, name)
        if (commit := repo.resolve(revision)) is None:
            raise refusal(404, "Invalid rev id", "RevisionNotFound")
        return repo, commit

    def create(self, call):
        self._token(call, write=True)
        asked = json.loads(call.body)
        name = f"{asked['organization']}/{asked['name']}"
        url = {"url": f"{self.url}/datasets/{name}"}
        if name in self.repos:
            return Reply({"error": "You already created this dataset repo", **url}, 409)
        self.repos[name] = Repo(name, private=asked.get("visibility") == "private")
        return Reply(url)

    def validate_yaml(self, call):
        header = next(yaml.safe_load_all(json.loads(call.body)["content"]))
        if header.get("license", "mit") not in LICENCES:
            return Reply({"errors": [{"message": f'"license" must be one of {LICENCES}'}]}, 400)
        return Reply({"errors": [], "warnings": []})

    def info(self, call, name, revision):
        repo, commit = self._at(call, name, revision)
        siblings = [{"rfilename": path} for path in repo.commits[commit]]
        return Reply({"id": name, "sha": commit, "private": repo.private, "siblings": siblings})

    def tree(self, call, name, revision, folder):
        repo, commit = self._at(call, name, revision)
        entries, prefix = repo.entries(commit), f"{folder}/" if folder else ""
        if folder and entries.get(folder, {}).get("type") != "directory":
            return refusal(404, "Entry not found", "EntryNotFound")
        deep = call.query.get("recursive", [""])[0].lower() == "true"
        below = {p.removeprefix(prefix): e for p, e in entries.items() if p.startswith(prefix)}
        return Reply([entry for path, entry in below.items() if deep or "/" not in path])

    def paths_info(self, call, name, revision):
        repo, commit = self._at(call, name, revision)
        entries = repo.entries(commit)
        return Reply([entries[p] for p in parse_qs(call.body.decode())["paths"] if p in entries])

    def preupload(self, call, name):
        repo, asked = self._repo(call, name, write=True), json.loads(call.body)
        ignored = (asked.get("gitIgnore") or repo.files.get(".gitignore", b"").decode()).split("\n")
        files = []
        for path in (file["path"] for file in asked["files"]):
            old, large = repo.files.get(path), is_large(path)
            files.append(
                {
                    "path": path,
                    "uploadMode": "lfs" if large else "regular",
                    "shouldIgnore": any(fnmatch.fnmatch(path, rule) for rule in ignored),
                    "oid": old and (sha256 if large else git_id)(old),
                }
            )
        return Reply({"files": files})

    def lfs_batch(self, call, name):
        repo, objects = self._repo(call, name, write=True), json.loads(call.body)["objects"]
        for item in objects:
            if item["oid"] not in repo.large:
                item["actions"] = {"upload": {"href": f"{self.url}/storage/{name}/{item['oid']}"}}
        return Reply({"transfer": "basic", "objects": objects})

    def lfs_put(self, call, name, oid):
        if sha256(call.body) != oid:
            return refusal(400, "The content doesn't match its hash")
        self.repos[name].large[oid] = call.body
        return Reply()

    def commit(self, call, name):
        repo = self._repo(call, name, write=True)
        header, *items = (json.loads(line) for line in call.body.splitlines())
        if header["value"].get("parentCommit", repo.head) != repo.head:
            return refusal(412, "A commit has happened since. Please refresh and try again.")
        changes = {}
        for kind, value in ((item["key"], item["value"]) for item in items):
            if kind == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile" and value["oid"] in repo.large:
                changes[value["path"]] = repo.large[value["oid"]]
            elif kind == "deletedFile" and value["path"] in repo.files:
                changes[value["path"]] = None
            else:
                return refusal(404, "A file with this name doesn't exist", "EntryNotFound")
        commit = repo.commit(changes)
        url = f"{self.url}/datasets/{name}/commit/{commit}"
        return Reply({"commitOid": commit, "commitUrl": url})

    def tag(self, call, name, revision):
        repo, tag = self._repo(call, name, write=True), json.loads(call.body)["tag"]
        if tag in repo.tags:
            return refusal(409, "Tag reference exists already")
        repo.tags[tag] = repo.resolve(revision)
        return Reply({})

    def settings(self, call, name):
        self._repo(call, name, write=True).private = (
            json.loads(call.body)["visibility"] == "private"
        )
        return Reply({})

    def resolve(self, call, name, revision, path):
        repo, commit = self._at(call, name, revision)
        headers = {"X-Repo-Commit": commit}
        if (content := repo.commits[commit].get(path)) is None:
            return refusal(404, "Entry not found", "EntryNotFound", **headers)
        headers["ETag"] = f'"{(sha256 if is_large(path) else git_id)(content)}"'
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", call.headers.get("range", "")):
            start, end = int(span[1]), min(int(span[2] or len(content)), len(content) - 1)
            headers["Content-Range"] = f"bytes {start}-{end}/{len(content)}"
            return Reply(content[start : end + 1], 206, headers)
        return Reply(content, 200, headers)
