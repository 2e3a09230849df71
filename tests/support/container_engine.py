"""The two calls of Docker's API that the agent makes, on a socket of the test's own."""

import hashlib
import json
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path


def container_id(name):
    return hashlib.sha256(name.encode()).hexdigest()


def describe(name, project=None, requests=None, env=()):
    labels = {"com.docker.compose.project": project} if project else None
    return {
        "Id": container_id(name),
        "Name": f"/{name}",
        "Config": {"Labels": labels, "Env": list(env)},
        "HostConfig": {"DeviceRequests": requests},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        engine = self.server.engine
        engine.answering.wait()
        answers = {f"/containers/{one['Id']}/json": one for one in engine.containers}
        answers["/containers/json"] = [{"Id": one["Id"], "Names": [one["Name"]]} for one in engine.containers]
        body = json.dumps(answers.get(self.path, {"message": "no such container"})).encode()
        status = engine.status if self.path in answers else 404
        self.wfile.write(b"HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


class ContainerEngine:
    """`containers` holds results of describe(). While `answering` is clear, requests hang."""

    def __init__(self):
        self._directory = Path(tempfile.mkdtemp(prefix="engine-"))  # A socket's path must be short.
        self.socket = self._directory / "engine.sock"
        self.containers = []
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()
        self._server = socketserver.ThreadingUnixStreamServer(str(self.socket), _Handler)
        self._server.engine = self
        self._server.handle_error = lambda *_: None  # The agent hangs up on a request that takes too long.
        threading.Thread(target=self._server.serve_forever, args=(0.05,)).start()

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._directory)
