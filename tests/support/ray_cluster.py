"""A two-node Ray cluster that stays on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil

from dataset_factory.parallel.cluster import private_ray_settings

_SERVE = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster(enable_token_auth=False)
node = dict(num_cpus=1, object_store_memory=100 << 20, include_dashboard=False)
nodes = [cluster.add_node(**node) for _ in range(2)]
cluster.wait_for_nodes()
raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
print("@", cluster.address, *raylets, flush=True)
for _ in sys.stdin:
    cluster.remove_node(nodes[1], allow_graceful=False)
    print("@ killed", flush=True)
cluster.shutdown()
"""


class TwoNodes:
    """`address` is for `--ray`, and `env` for the process that connects to it."""

    def __init__(self, process, env):
        self._process, self.env = process, env
        self.address, *raylets = self._answer().split()
        self._raylets = [psutil.Process(int(pid)) for pid in raylets]

    def running(self, node, words):
        """The processes of node 0 or 1 whose command has these words. Ray names a worker's call."""
        found = []
        for process in self._raylets[node].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if words in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill_second(self):
        print(file=self._process.stdin, flush=True)
        assert self._answer() == "killed"

    def _answer(self):
        return next(line[2:].strip() for line in self._process.stdout if line.startswith("@ "))


@contextmanager
def two_nodes():
    with private_ray_settings() as settings:
        env = {**os.environ, **settings, "RAY_AUTH_MODE": "disabled"}
        command, pipe = [sys.executable, "-c", _SERVE], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as process:
            yield TwoNodes(process, env)
