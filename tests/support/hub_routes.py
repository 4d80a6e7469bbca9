"""The Hub's HTTP interface, as far as huggingface_hub and `datasets` use it to publish and load.

Paths, payloads, headers and error codes are those that the client's source sends and expects.
Large files travel by Xet, or by the Git LFS protocol where the client has Xet turned off.
"""

import base64
import fnmatch
import json
import re
import time
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

import yaml

from .hub_store import Repo, git_id, is_large, sha256
from .hub_xet import XetStore, Xorb

TOKEN = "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"
READ_TOKEN = "hf_madeUpForTheStandInWithReadAccess"
LICENCES = ("mit", "cc-by-4.0", "cc0-1.0", "apache-2.0", "other")
MOST_OPERATIONS = 99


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
    ("GET", rf"/api/datasets/{_REPO}/xet-(read|write)-token/[^/]+", "xet_token"),
    ("POST", r"/xet/v1/xorbs/default/(\w+)", "xorb_post"),
    ("POST", r"/xet/v2/shards", "shard_post"),
    ("GET", r"/xet/v2/reconstructions/(\w+)", "reconstruction"),
    ("GET", r"/xet/download/(\w+)", "xorb_get"),
    ("GET|HEAD", rf"/datasets/{_REPO}/resolve/([^/]+)/(.+)", "resolve"),
]


class Routes:
    def __init__(self, url):
        self.url, self.repos, self.xet = url, {}, XetStore()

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
            problem = f'"license" must be one of {LICENCES}'
        elif not isinstance(header.get("pretty_name", ""), str):
            problem = '"pretty_name" must be a string'
        else:
            return Reply({"errors": [], "warnings": []})
        plain = call.headers.get("accept") == "text/plain"
        return Reply(problem.encode() if plain else {"errors": [{"message": problem}]}, 400)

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
                    "uploadMode": ("xet" if repo.xet_only else "lfs") if large else "regular",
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

    def xet_token(self, call, name, scope):
        self._repo(call, name, write=scope == "write")
        url, token, until = f"{self.url}/xet", f"xet-{scope}", int(time.time()) + 3600
        return Reply(
            {"casUrl": url, "accessToken": token, "exp": until},
            headers={
                "X-Xet-Cas-Url": url,
                "X-Xet-Access-Token": token,
                "X-Xet-Token-Expiration": until,
            },
        )

    def _xet_access(self, call, *scopes):
        if call.headers.get("authorization") not in [f"Bearer xet-{scope}" for scope in scopes]:
            raise refusal(403, "The token lacks this scope")

    def xorb_post(self, call, xorb):
        self._xet_access(call, "write")
        self.xet.xorbs[xorb] = Xorb(call.body)
        return Reply({"was_inserted": True})

    def shard_post(self, call):
        self._xet_access(call, "write")
        try:
            self.xet.register(call.body)
        except LookupError as error:
            return refusal(400, str(error))
        return Reply(b'{"type":"result","result":1}\n')

    def reconstruction(self, call, file):
        self._xet_access(call, "read", "write")
        first, last = _span(call) or (0, 1 << 60)
        found = self.xet.reconstruction(file, first, last, f"{self.url}/xet/download")
        return Reply(found) if found else refusal(416, "Range not satisfiable")

    def xorb_get(self, call, xorb):
        return _ranged(call, self.xet.xorbs[xorb].content, {})

    def _large(self, repo, pointer):
        """The content that a commit points at, if it has arrived by either protocol."""
        oid = pointer["oid"]
        file = oid if pointer["algo"] == "xet" else self.xet.hashes.get(oid)
        return self.xet.content(file) if file in self.xet.terms else repo.large.get(oid)

    def commit(self, call, name):
        repo = self._repo(call, name, write=True)
        header, *items = (json.loads(line) for line in call.body.splitlines())
        if header["value"].get("parentCommit", repo.head) != repo.head:
            return refusal(412, "A commit has happened since. Please refresh and try again.")
        if len(items) > MOST_OPERATIONS:  # the Hub may run out of time on these
            return refusal(504, "Gateway timeout")
        changes = {}
        for kind, value in ((item["key"], item["value"]) for item in items):
            if kind == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile" and (content := self._large(repo, value)):
                changes[value["path"]] = content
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
        if file := self.xet.hashes.get(sha256(content)):
            route = f"{self.url}/api/datasets/{name}/xet-read-token/{commit}"
            headers |= {"X-Xet-Hash": file, "X-Xet-Refresh-Route": route}
        return _ranged(call, content, headers)


def _span(call):
    found = re.fullmatch(r"bytes=(\d+)-(\d*)", call.headers.get("range", ""))
    return found and (int(found[1]), int(found[2] or 1 << 60))


def _ranged(call, content, headers):
    if span := _span(call):
        start, end = span[0], min(span[1], len(content) - 1)
        headers["Content-Range"] = f"bytes {start}-{end}/{len(content)}"
        return Reply(content[start : end + 1], 206, headers)
    return Reply(content, 200, headers)
