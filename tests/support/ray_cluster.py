"""A two-node Ray cluster that stays on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager

from dataset_factory.cluster import private_ray_settings

_SERVE = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster(enable_token_auth=False)
node = dict(num_cpus=1, object_store_memory=100 << 20, include_dashboard=False)
cluster.add_node(**node)
second = cluster.add_node(**node)
cluster.wait_for_nodes()
print("@", cluster.address, flush=True)
for _ in sys.stdin:
    cluster.remove_node(second, allow_graceful=False)
    print("@ killed", flush=True)
cluster.shutdown()
"""


class TwoNodes:
    """`address` is for `--ray`, and `env` for the process that connects to it."""

    def __init__(self, process, env):
        self._process, self.env = process, env
        self.address = self._answer()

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
