import hashlib
import shutil
import ssl
import subprocess

import numpy as np
import pytest

from hosts import Host, rar, tarball, zipped
from lowshot import LowshotError
from lowshot.base.web import fetch
from lowshot.datasets.public import archives

URL = "https://example.org/big.zip"
CONTENT = np.random.default_rng(0).bytes(400_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def path(host, tmp_path):
    host.files[URL] = CONTENT
    return tmp_path / "big.zip"


@pytest.mark.parametrize("second", [None, "no ranges"])
def test_a_dropped_connection_is_taken_up(host, path, second):
    host.faults[URL] = [503, "drop", second]
    assert fetch(URL, path, SHA256).read_bytes() == CONTENT
    assert host.asked(URL) == [0, 0, 200_000]


def test_a_failed_run_is_resumed_by_the_next(host, path):
    host.faults[URL] = ["drop", 503, 503]
    with pytest.raises(LowshotError, match=r"503.*\nWhat has arrived is kept"):
        fetch(URL, path, SHA256)
    assert not path.exists()
    assert fetch(URL, path, SHA256).read_bytes() == CONTENT
    assert host.asked(URL)[-1] == 200_000


@pytest.mark.parametrize(
    ("fault", "sha256", "message"),
    [
        ("page", None, "a web page in place of the file"),
        (404, None, "404 Not Found"),
        (None, "0" * 64, f"has the SHA-256 {SHA256}"),
    ],
)
def test_a_wrong_file_is_refused_and_does_not_spoil_the_next_run(
    host, path, fault, sha256, message
):
    host.faults[URL] = [fault]
    with pytest.raises(LowshotError, match=message):
        fetch(URL, path, sha256)
    assert not path.exists()
    assert fetch(URL, path, SHA256).read_bytes() == CONTENT


def test_free_space_is_checked_first(path):
    with pytest.raises(LowshotError, match=r"needs about 400000\.1 GB in .*, but only .* are free"):
        fetch(URL, path, copies=1e9)


def test_an_untrusted_certificate_is_refused(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=127.0.0.1"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Host() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.files[URL] = CONTENT
        monkeypatch.setenv("LOWSHOT_MIRROR", server.url.replace("http", "https"))
        with pytest.raises(LowshotError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(URL, tmp_path / "big.zip")
        server.shutdown()


@pytest.mark.parametrize("pack", [rar, zipped, tarball])
def test_members_have_no_path_and_a_cut_archive_is_refused(host, tmp_path, pack):
    def read(content):
        host.files[URL] = content
        (tmp_path / "a").write_bytes(content)
        reader = {rar: archives.rar_members, zipped: archives.zip_members}.get(pack)
        members = reader(tmp_path / "a") if reader else archives.streamed_tar_members(URL)
        return {name: b"".join(chunks) for name, chunks in members}

    packed = pack({"../../up.avi": b"1", "/root/x/a&b [1];#.avi": CONTENT})
    assert read(packed) == {"up.avi": b"1", "a&b [1];#.avi": CONTENT}
    with pytest.raises(LowshotError, match="cannot unpack"):
        read(packed[:300_000])
