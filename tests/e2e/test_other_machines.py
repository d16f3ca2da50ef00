"""A follower on another host: a network namespace that the test makes, joined to the leader by a veth pair."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import requests

from bridge.sandbox.rig import eventually
from tests.support import StockBot, error_line, said, settled, texts

FOLLOWER = str(Path(__file__).parents[1] / "programs" / "remote_follower.py")
IS_ISOLATED = "IN_OWN_NETWORK_NAMESPACE"
pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")


def sh(line):
    subprocess.run(line.split(), check=True, capture_output=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def serve_remotely(rig, address):
    """Returns the certificate."""
    cert, key = rig.home.state / "cert.pem", rig.home.state / "key.pem"
    sh(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=leader"
        f" -addext subjectAltName=IP:{address} -keyout {key} -out {cert}"
    )
    listen = f"{address}:{free_port()}"
    rig.config["remote"] = {"listen": listen, "url": f"https://{listen}", "cert": "cert.pem", "key": "key.pem"}
    rig.write_config()
    return cert


def test_the_remote_listener_serves_keys_over_tls_and_nothing_of_the_operators(make_rig):
    rig = make_rig()
    cert = serve_remotely(rig, "127.0.0.1")
    rig.start_leader()
    rig.pair()
    issued = rig.run_json("key", "add", "far")
    far = StockBot(issued["remote_url"], issued["key"], issued["thread_id"])
    assert far.request("sendMessage", json={"text": "over TLS"}, verify=cert).ok
    with pytest.raises(requests.exceptions.SSLError):
        far.request("getMe")
    with requests.Session() as session:
        session.trust_env, session.verify = False, str(cert)
        for path in ("operator/default/listFollowers", "leader/inspect", "metrics"):
            headers = {"Authorization": f"Bearer {rig.leader.secret}"}
            assert session.post(f"{far.base_url}/{path}", headers=headers).status_code == 404

    rig.run("stop")
    cert.write_text("junk")
    assert "not a PEM certificate" in error_line(rig.run("leader"))


@pytest.fixture
def other_host():
    """Its namespace, which also names the leader's end of the link, and the leader's address."""
    name = f"tl{secrets.token_hex(3)}"
    sh("ip link set lo up")
    sh(f"ip netns add {name}")
    try:
        sh(f"ip link add {name} type veth peer name eth0 netns {name}")
        sh(f"ip addr add 192.0.2.1/30 dev {name}")
        sh(f"ip -n {name} addr add 192.0.2.2/30 dev eth0")
        sh(f"ip -n {name} link set eth0 up")
        sh(f"ip link set {name} up")
        yield name, "192.0.2.1"
    finally:
        sh(f"ip netns del {name}")


def test_a_follower_on_another_host_as_another_user_rides_out_a_cut_link(request, make_rig):
    if not os.environ.get(IS_ISOLATED):
        # The leader gets a namespace too, so that this machine's own network is never touched.
        if not shutil.which("ip") or subprocess.run(["unshare", "-n", "true"], check=False).returncode:
            pytest.skip("needs root and iproute2 to make network namespaces")
        again = ["unshare", "-n", sys.executable, "-m", "pytest", "-q", request.node.nodeid]
        done = subprocess.run(again, env=os.environ | {IS_ISOLATED: "1"}, capture_output=True, text=True, check=False)
        assert "1 passed" in done.stdout, done.stdout
        return
    (namespace, address), rig = request.getfixturevalue("other_host"), make_rig()
    cert = serve_remotely(rig, address)
    rig.start_leader()
    rig.pair()
    issued = rig.run_json("key", "add", "far")
    thread, secrets_here = issued["thread_id"], [str(rig.home.config_file), str(rig.home.state / "leader.json")]
    with tempfile.NamedTemporaryFile(suffix=".pem") as public:
        shutil.copyfile(cert, public.name)
        Path(public.name).chmod(0o644)
        only = [f"THREADLINE_URL={issued['remote_url']}/bot{issued['key']}", f"REQUESTS_CA_BUNDLE={public.name}"]
        follower = rig.spawn(
            "ip", "netns", "exec", namespace, "env", "-i", *only, sys.executable, FOLLOWER, *secrets_here
        )
        rig.owner.say(rig.chat, "one", thread)
        said(rig, thread, "echo: one")
        assert "readable: []" in rig.output_of(follower)
        [before] = rig.call("listFollowers")

        sh(f"ip link set {namespace} down")
        for text in ("two", "three"):
            rig.owner.say(rig.chat, text, thread)
        settled(rig)
        assert not any("echo: t" in text for text in texts(rig, thread))
        sh(f"ip link set {namespace} up")
        said(rig, thread, "echo: three", timeout=60)
    assert [text for text in texts(rig, thread) if "echo" in text] == ["echo: one", "echo: two", "echo: three"]
    eventually(lambda: rig.call("listFollowers")[0]["generation"] == before["generation"])
