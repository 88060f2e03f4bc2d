"""A stand-in for the part of GitHub's GraphQL API that `gh pr create` and `gh pr view` use."""

import json
import re
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

HOST = "github.localhost"
REMOTE_URL = f"http://{HOST}/acme/shop.git"


class GitHub:
    """Listens on a Unix socket, to which gh's `http_unix_socket` setting sends every request."""

    def __init__(self, socket_path):
        self.pull_requests = []
        self.operations = []
        self.failure = None
        """`refuse` rejects a creation; `lose-reply` creates, and then reports an error."""
        self._server = socketserver.ThreadingUnixStreamServer(str(socket_path), Handler)
        self._server.github = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, query, variables):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        self.operations.append(operation)
        main = {"defaultBranchRef": {"name": "main"}}
        if operation == "RepositoryInfo":
            repository = {"id": "R1", "name": "shop", "owner": {"login": "acme"}}
            return {"data": {"repository": {**repository, **main, "viewerPermission": "WRITE"}}}
        if operation == "PullRequestForBranch":
            nodes = [
                {name: each[name] for name in ("id", "url", "state", "baseRefName", "headRefName")}
                for each in self.pull_requests
                if each["headRefName"] == variables["headRefName"]
                and each["state"] in (variables.get("states") or [each["state"]])
            ]
            return {"data": {"repository": {"pullRequests": {"nodes": nodes}, **main}}}
        if operation == "PullRequestCreate" and self.failure != "refuse":
            number = len(self.pull_requests) + 1
            created = {"id": f"PR{number}", "url": f"http://{HOST}/acme/shop/pull/{number}"}
            self.pull_requests.append({**variables["input"], **created, "state": "OPEN"})
            if not self.failure:
                return {"data": {"createPullRequest": {"pullRequest": created}}}
        return {"errors": [{"message": f"Something went wrong in {operation}"}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = json.dumps(self.server.github.answer(body["query"], body.get("variables"))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
