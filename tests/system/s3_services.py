#!/usr/bin/env python3
"""What S3 services and the networks before them do, played by a mock."""

import shutil
import subprocess
from pathlib import Path

from harness import suite
from harness.strace import Fault
from harness.transcripts import append_turn, new_transcript, noise
from harness.trees import read_tree
from harness.xscriptd import DEFAULT_ARCHIVE, FAILED, NEEDS_ATTENTION, Xscriptd
from rigs.proxy import PASSWORD, Proxy
from rigs.s3_mock import BUCKET, MockS3
from rigs.waiting import wait_until

CREDENTIALS, AUTHORITY = Path("/tmp/credentials"), Path("/tmp/authority.pem")
HOST = "s3.test"
xscriptd = Xscriptd()


def add(endpoint: str) -> list[str | Path]:
    CREDENTIALS.touch(0o600)
    CREDENTIALS.write_text("AWS_ACCESS_KEY_ID=MADEUP\nAWS_SECRET_ACCESS_KEY=made-up\n")
    files = ["--credentials", CREDENTIALS, "--identity", "/tmp/identity"]
    return ["remote", "add", "cloud", f"s3://{BUCKET}/x", "--endpoint", endpoint, *files]


def added_server() -> MockS3:
    server = MockS3()
    xscriptd.run(*add(f"http://127.0.0.1:{server.server_port}"))
    return server


def newcomer(server: MockS3) -> Xscriptd:
    new = Xscriptd(variables={"HOME": "/home/new"})
    new.run(*add(f"http://127.0.0.1:{server.server_port}"))
    return new


def resolve_to_loopback(*names: str) -> None:
    Path("/tmp/hosts").write_text(f"127.0.0.1 {' '.join(names)}\n")
    subprocess.run(["mount", "--bind", "/tmp/hosts", "/etc/hosts"], check=True)


def server_with_a_private_authority() -> MockS3:
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    authority = ["-subj", "/CN=Test authority", "-keyout", "/tmp/authority.key", "-out", AUTHORITY]
    leaf = ["-subj", f"/CN={HOST}", "-CA", AUTHORITY, "-CAkey", "/tmp/authority.key", "-keyout", "-"]
    leaf += ["-addext", f"subjectAltName=DNS:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*request, *authority], check=True, capture_output=True)
    pem = Path("/tmp/server.pem")
    pem.write_bytes(subprocess.run([*request, *leaf], check=True, capture_output=True).stdout)
    return MockS3(pem)


def push_a_session(stored_bytes: int = 100) -> Path:
    transcript = new_transcript("shop", text=noise(stored_bytes))
    xscriptd.run("sync")
    xscriptd.run("push")
    return transcript


def test_a_service_that_refuses_path_style_addresses() -> None:
    resolve_to_loopback(HOST, f"{BUCKET}.{HOST}")
    server = MockS3()
    server.refuses_path_style = True
    command = add(f"http://{HOST}:{server.server_port}")
    assert "--virtual-hosted" in xscriptd.run(*command, expect=FAILED)
    xscriptd.run(*command, "--virtual-hosted")
    transcript = push_a_session()

    server.refuses_path_style = False
    new = newcomer(server)
    new.run("pull")
    assert new.holds(transcript)


def test_the_service_has_the_shells_authority_and_proxy_and_no_password_is_shown() -> None:
    server = server_with_a_private_authority()
    proxy = Proxy(server.server_port)
    # Only the proxy can reach this name.
    command = add(f"https://{HOST}")
    said = Xscriptd(variables={"HTTPS_PROXY": proxy.url}).run(*command, expect=FAILED)
    assert "SSL_CERT_FILE" in said, said
    said += Xscriptd(variables={"HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": AUTHORITY}).run(*command)
    new_transcript("shop")
    with xscriptd.daemon(flags=["--push-seconds", "1"]):
        wait_until("the service has pushed", server.packs)

    proxy.is_refusing = True
    refusal = xscriptd.run("push", expect=FAILED)
    assert f"proxy 127.0.0.1:{proxy.server_port}" in refusal, refusal
    said += (
        refusal + xscriptd.run("status", expect=NEEDS_ATTENTION) + xscriptd.run("remote", "list", "--json")
    )
    said += Xscriptd(variables={"HTTPS_PROXY": f"http://dev:{PASSWORD}@[bad"}).run(*command, expect=FAILED)
    assert PASSWORD not in said, said
    (holder,) = (name for name, content in read_tree(Path.home()).items() if PASSWORD.encode() in content)
    assert holder.endswith("remotes.toml") and (Path.home() / holder).stat().st_mode & 0o077 == 0


def test_no_proxy_is_recorded_too() -> None:
    server = MockS3()
    variables = {"http_proxy": Proxy(server.server_port).url, "no_proxy": "127.0.0.1"}
    Xscriptd(variables=variables).run(*add(f"http://127.0.0.1:{server.server_port}"))
    push_a_session()


def test_a_push_outlasts_five_seconds_of_throttling() -> None:
    server = added_server()
    server.busy_seconds = 5
    transcript = push_a_session()
    assert server.throttled

    new = newcomer(server)
    new.run("pull")
    assert new.holds(transcript)


def test_no_route_to_host_names_the_local_network_setting() -> None:
    added_server()
    xscriptd.run("sync")
    unreachable = Xscriptd([*Fault(["connect"], "error=EHOSTUNREACH").launcher(), "xscriptd"])
    assert "Local Network" in unreachable.run("push", expect=FAILED)


def test_small_packs_in_cold_storage_are_left_alone() -> None:
    server = added_server()
    transcripts = [push_a_session() for _ in range(128)]
    server.cold = server.packs()
    # Only a push that compares everything merges packs, and one of these does.
    transcripts += [push_a_session() for _ in range(3)]
    assert server.cold_reads == 128 and server.cold <= server.packs()
    transcripts.append(push_a_session())
    assert server.cold_reads == 128

    new = newcomer(server)
    assert "cold storage" in new.run("pull", expect=FAILED)
    server.cold = set()
    new.run("pull")
    assert all(new.holds(transcript) for transcript in transcripts)


def test_forget_replaces_a_cold_pack_from_the_archive() -> None:
    server = added_server()
    forgotten = new_transcript("shop")
    kept = push_a_session(200_000)
    append_turn(kept, "More")
    server.cold = server.packs()
    for command in (["sync"], ["compact"], ["forget", "--yes", forgotten.stem], ["push"]):
        xscriptd.run(*command)
    assert server.cold_reads and not server.cold & server.packs()

    new = newcomer(server)
    new.run("pull")
    assert new.holds(kept) and forgotten.stem not in new.states()


def test_a_cold_pack_that_is_the_only_copy_stays_until_it_is_restored() -> None:
    server = added_server()
    forgotten = new_transcript("shop")
    kept = push_a_session(200_000)
    content = kept.read_bytes()
    kept.unlink()
    shutil.rmtree(DEFAULT_ARCHIVE / "store/packs")
    xscriptd.attempt("verify", "--repair", "--config", empty_configuration())
    xscriptd.attempt("forget", "--yes", forgotten.stem, "--config", empty_configuration())
    server.cold = only_copy = server.packs()

    for _ in range(2):
        said = xscriptd.run("push", expect=NEEDS_ATTENTION)
        assert "not erased yet" in said and "cold storage" in said, said
        assert only_copy <= server.packs()
    server.cold = set()
    xscriptd.attempt("push")
    assert not only_copy & server.packs()
    new = newcomer(server)
    new.run("pull")
    assert new.attempt("cat", kept.stem).stdout == content


def empty_configuration() -> Path:
    """With it xscriptd knows no remote, and so cannot mend from one."""
    path = Path("/tmp/config.toml")
    path.touch()
    return path


if __name__ == "__main__":
    suite.main()
