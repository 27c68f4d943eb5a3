"""A loopback stand-in for the datasets' hosts, and archives in their formats."""

import io
import struct
import tarfile
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Host(ThreadingHTTPServer):
    """Serves `files` by real address. `faults[url]` lists what goes wrong, a request each.

    `refusal(url)` may give a message with which to refuse a request. `tls` is an SSLContext.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.faults, self.requests = {}, {}, []
        self.refusal, self.cookies = lambda url: None, []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose.

    def asked(self, url):
        """The offset of each request for an address."""
        return [offset for asked, offset in self.requests if asked == url]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        url = "https:/" + self.path
        start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        self.server.requests.append((url, start))
        self.server.cookies.append(self.headers.get("Cookie"))
        if message := self.server.refusal(url):
            return self.send_error(403, message)
        fault = (self.server.faults.get(url) or [None]).pop(0)
        content = self.server.files.get(url)
        if isinstance(fault, int) or content is None or start >= len(content):
            return self.send_error(fault or (404 if content is None else 416))
        if fault == "page":
            content = b"\n<!DOCTYPE html><html>Please log in</html>"
        if fault in ("page", "no ranges"):
            start = 0
        self.send_response(206 if start else 200)
        self.send_header(
            "Content-Type", "video/mp4" if "watch" in url else "application/octet-stream"
        )
        self.send_header("Content-Length", len(content) - start)
        self.send_header("Accept-Ranges", "bytes")
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        body = content[start:]
        return self.wfile.write(body[: len(body) // 2] if fault == "drop" else body)


def rar(files):
    """RAR 4, stored without compression."""

    def block(kind, flags, fields=b""):
        header = struct.pack("<BHH", kind, flags, 7 + len(fields)) + fields
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    parts = [b"Rar!\x1a\x07\x00", block(0x73, 0, bytes(6))]
    for name, data in files.items():
        encoded = name.replace("/", "\\").encode()
        fields = (
            len(data),
            len(data),
            2,
            zlib.crc32(data),
            0x3F000000,
            20,
            0x30,
            len(encoded),
            0x20,
        )
        parts += [block(0x74, 0x8000, struct.pack("<IIBIIBBHI", *fields) + encoded), data]
    return b"".join([*parts, block(0x7B, 0x4000)])


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarball(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()
