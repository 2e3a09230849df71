"""Raw HTTP, certificates and password hashes, for tests of the server itself."""

import base64
import ctypes
import http.client
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

PATIENCE = 60


def connect(agent, tls=None, source=None, receive_buffer=None):
    """A socket to the agent, from the loopback address `source` if one is given."""
    url = urlsplit(agent.url)
    sock = socket.socket(socket.AF_INET6 if ":" in url.hostname else socket.AF_INET)
    sock.settimeout(PATIENCE)
    if source:
        sock.bind((source, 0))
    if receive_buffer:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
    sock.connect((url.hostname, url.port))
    return tls.wrap_socket(sock, server_hostname=url.hostname) if tls else sock


def request(path="/health", method="GET", headers=None, login=None):
    headers = {"Host": "localhost", **(headers or {})}
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode()


def receive(sock, method="GET"):
    """The next response, with its bytes in `body`."""
    with http.client.HTTPResponse(sock, method=method) as response:
        response.begin()
        response.body = response.read()
    return response


def ask(sock, path="/health", method="GET", **options):
    sock.sendall(request(path, method, **options))
    return receive(sock, method)


def get(agent, path="/health", tls=None, source=None, **options):
    with connect(agent, tls, source) as sock:
        return ask(sock, path, **options)


def read_to_end(sock):
    """What comes until the server closes or resets the connection."""
    data = b""
    try:
        while piece := sock.recv(1 << 16):
            data += piece
    except ConnectionResetError:
        pass
    return data


def bcrypt(password, cost=4, variant="2y"):
    library = ctypes.CDLL("libcrypt.so.1")
    library.crypt.restype = ctypes.c_char_p
    return library.crypt(password.encode(), f"${variant}${cost:02}$abcdefghijklmnopqrstuu".encode()).decode()


class Certificate:
    """NAME.crt and NAME.key in `folder`: an authority, or with `names` (subjectAltName) a server or client."""

    def __init__(self, folder, name, issuer=None, names=None):
        self.crt, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-subj", f"/CN={name}", "-out", self.crt, "-keyout", self.key]
        if issuer:
            command += ["-CA", issuer.crt, "-CAkey", issuer.key]
        if names:
            command += ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
        else:
            command += ["-addext", "keyUsage=keyCertSign"]
        subprocess.run(command, check=True, capture_output=True)

    def trusting(self, client=None):
        """A TLS context that trusts this authority, and shows the certificate `client`."""
        context = ssl.create_default_context(cafile=self.crt)
        if client:
            context.load_cert_chain(client.crt, client.key)
        return context
