"""The main flows in Firefox, behind jupyter-server-proxy and through ssh, all on loopback.

They run only with DATASET_FACTORY_TEST_ELSEWHERE=1, as `make test-elsewhere` sets it. Then
firefox, geckodriver, jupyter (with jupyter-server-proxy), ssh and sshd must be on the path.
As root, sshd needs the folder /run/sshd.
"""

import getpass
import json
import os
import pty
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver import Keys

from support.browser import DESKTOP, until, visit
from support.review_page import Page, Served
from support.review_shapes import name_of, stored

pytestmark = pytest.mark.skipif(
    not os.environ.get("DATASET_FACTORY_TEST_ELSEWHERE"), reason="run by `make test-elsewhere`"
)


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on the path"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            until(lambda: listens(port) or process.poll() is not None)
            assert process.poll() is None
            yield process
        finally:
            process.terminate()


def main_flows(page, path):
    """Label, undo, redo, reload, check, correct in the grid, search and edit."""
    first = page.photo()
    page.press("2", "1")
    page.undo(f"bar: yes for {first}")
    assert stored(path)[first] == {"colour": "green"}
    page.undo(f"bar: yes for {first}", redo=True)
    page.photo()
    page.press("twelve", Keys.ENTER)
    page.click("#accept", times=2)
    second = page.photo(first)
    page.said("Saved")
    page.browser.execute_script("window.old = true; location.reload()")
    until(lambda: page.browser.execute_script("return !window.old"))
    assert page.photo() == second and not stored(path)[second]
    assert stored(path)[first].items() >= {"colour": "green", "number": "twelve"}.items()

    page.click("nav a", "Check")
    assert page.photo(second) == name_of(0)
    page.press(Keys.ENTER)
    page.click("nav a", "Grid")
    page.tiles()
    page.find("[name=name]").send_keys("p00", Keys.ENTER)
    until(lambda: len(page.tiles()) <= 10)
    page.click(page.tile(name_of(3)))
    page.press("3")
    page.click("nav a", "Browse")
    page.tiles("130 photos")
    page.click("#sheet .frame:has([alt='p001.png'])")
    page.photo()
    page.choose("colour", "red")
    page.press(Keys.ESCAPE)
    page.tiles("130 photos")
    page.said("Saved")
    assert [stored(path)[name_of(n)]["colour"] for n in (0, 1, 3)] == ["green", "red", "blue"]


def test_in_firefox(shapes):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox", "firefox-esr")
    for argument in ("-headless", f"--width={DESKTOP[0]}", f"--height={DESKTOP[1]}"):
        options.add_argument(argument)
    service = webdriver.FirefoxService(program("geckodriver"))
    with closing(Served(shapes)) as served, webdriver.Firefox(options, service) as firefox:
        firefox.get(served.url)
        main_flows(Page(firefox), shapes)


def test_in_a_frame_behind_jupyter_server_proxy(browser, shapes, tmp_path):
    port, token = free_port(), secrets.token_hex(16)
    jupyter = f"http://127.0.0.1:{port}/user/me"
    command = [
        *(program("jupyter"), "server", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *(f"--port={port}", "--ServerApp.port_retries=0", "--ServerApp.base_url=/user/me/"),
        f"--IdentityProvider.token={token}",
    ]
    homes = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    with (
        running(command, port, cwd=tmp_path, env=os.environ | homes),
        closing(Served(shapes, proxy=f"{jupyter}/proxy/{{port}}/", frame=True)) as served,
    ):
        visit(browser, f"{jupyter}/?token={token}", DESKTOP)
        browser.get(served.url.partition("?")[0])
        assert "Open the link" in browser.page_source
        browser.get(f"{jupyter}/")
        browser.execute_script(
            "document.body.innerHTML = arguments[0]", served.server._repr_html_()
        )
        browser.switch_to.frame(browser.find_element("tag name", "iframe"))
        page = Page(browser)
        page.photo()
        page.click("#editor .about")
        main_flows(page, shapes)
        browser.get("about:blank")


def test_through_an_ssh_tunnel_where_ctrl_c_stops_the_server(browser, shapes, tmp_path):
    """With an sshd of the test's own, which knows only the test's key."""
    ssh_port, near, far = free_port(), free_port(), free_port()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-ted25519", "-f", tmp_path / name], check=True)
    (tmp_path / "known").write_text(f"[127.0.0.1]:{ssh_port} {(tmp_path / 'host.pub').read_text()}")
    settings = [
        f"AuthorizedKeysFile={tmp_path / 'user.pub'}",
        f"ListenAddress=127.0.0.1:{ssh_port}",
    ]
    settings += ["StrictModes=no", "PidFile=none", "AuthenticationMethods=publickey"]
    sshd = [program("sshd", "/usr/sbin/sshd"), "-De", "-f/dev/null", "-h", tmp_path / "host"]
    review = [sys.executable, "-m", "dataset_factory", "review", str(shapes), "--port", str(far)]
    review += ["--json", "--text-model", "none", "--weights", str(tmp_path / "no model")]
    ssh = [
        *("ssh", "-t", "-L", f"{near}:127.0.0.1:{far}", "-F/dev/null", "-p", str(ssh_port)),
        *("-i", tmp_path / "user", f"-oUserKnownHostsFile={tmp_path / 'known'}"),
        *("-oIdentitiesOnly=yes", f"{getpass.getuser()}@127.0.0.1", shlex.join(review)),
    ]
    keyboard, terminal = pty.openpty()
    with (
        running([*sshd, *(f"-o{setting}" for setting in settings)], ssh_port),
        running(ssh, near, stdin=terminal, stdout=subprocess.PIPE) as tunnel,
    ):
        link = json.loads(next(line for line in tunnel.stdout if line.startswith(b"{")))["url"]
        visit(browser, link.replace(f":{far}/", f":{near}/"), DESKTOP)
        main_flows(Page(browser), shapes)
        browser.get("about:blank")
        os.write(keyboard, b"\x03")
        until(lambda: not listens(far))
    os.close(keyboard)
    os.close(terminal)
