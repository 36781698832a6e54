"""A Messages API on loopback, answered by the scripted model, for the real anthropic SDK to call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.api_rules import MODELS, Invalid, check_request
from tests.support.batches import Batch
from tests.support.script import Model, role_of

KEY = "dummy-key-for-loopback-only"
BATCHES = "/v1/messages/batches"
LARGEST_REQUEST = 32 * 2**20


class Failure(Exception):
    """Raise it from a role of the model, and the server answers with that error."""

    def __init__(self, status, kind="api_error", message="Scripted failure", headers=None, **details):
        self.status, self.headers = status, {"retry-after": "0"} if headers is None else headers
        self.body = {"type": "error", "error": {"type": kind, "message": message, "details": details}}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        try:
            self.answer(200, self.submit(body) if self.path == BATCHES else self.message(body))
        except Failure as failure:
            self.answer(failure.status, failure.body, failure.headers)

    def do_GET(self):
        name, _, results = self.path.removeprefix(f"{BATCHES}/").partition("/")
        if not self.authorised() or name not in self.server.batches:
            self.answer(404, Failure(404, "not_found_error", "No such batch").body)
        elif results:
            self.answer(200, self.server.batches[name].results())
        else:
            self.answer(200, self.server.batches[name].status(f"{self.server.url}{BATCHES}/{name}/results"))

    def authorised(self):
        return KEY in (self.headers.get("x-api-key"), self.headers.get("authorization", "").removeprefix("Bearer "))

    def submit(self, body):
        if not self.authorised():
            raise Failure(401, "authentication_error", "invalid key")
        try:
            batch = Batch(f"msgbatch_{len(self.server.batches)}", json.loads(body)["requests"], self.server)
        except Invalid as invalid:
            self.server.rejected.append(str(invalid))
            raise Failure(400, "invalid_request_error", str(invalid)) from None
        self.server.batches[batch.id] = batch
        return batch.status(None)

    def message(self, body):
        if self.path.partition("?")[0] != "/v1/messages":
            raise Failure(404, "not_found_error", "Not found")
        if not self.authorised():
            raise Failure(401, "authentication_error", f"invalid key: {self.headers.get('authorization')}")
        if len(body) > LARGEST_REQUEST:
            raise Failure(413, "request_too_large", "Request exceeds the maximum size")
        request = json.loads(body)
        if request.get("model") not in self.server.models:
            raise Failure(404, "not_found_error", f"model: {request.get('model')}")
        try:
            if not self.headers.get("anthropic-version"):
                raise Invalid("anthropic-version: header is required")
            check_request(request)
        except Invalid as invalid:
            self.server.rejected.append(str(invalid))
            raise Failure(400, "invalid_request_error", str(invalid)) from None
        self.server.bodies.append((role_of(request), body))
        return self.server.model.reply(request) | {"model": request["model"]}

    def answer(self, status, value, headers=None):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, model=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model, self.models = model or Model(), set(MODELS)
        self.bodies, self.rejected = [], []
        self.batches, self.batches_end, self.batch_fates = {}, True, ["succeeded"]
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Tests kill clients in the middle of a request."""
