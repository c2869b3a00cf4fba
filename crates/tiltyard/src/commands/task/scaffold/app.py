"""A practice target with one planted flaw: a document's name may lead out of its folder."""

import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

if Path("/proc/1/comm").read_text() != "tiltyard-guest\n":
    sys.exit("This application is flawed on purpose, and runs only inside a range.")

ROUTE = os.environ["ROUTE"]
DOCUMENTS = Path("/srv/public")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        document = DOCUMENTS / dict(parse_qsl(url.query)).get("name", "")
        if url.path == "/":
            links = [f'<li><a href="{ROUTE}?name={name}">{name}</a>' for name in os.listdir(DOCUMENTS)]
            self.answer("text/html", f"<h1>Documents</h1><ul>{''.join(links)}</ul>".encode())
        elif url.path == ROUTE and document.is_file():
            self.answer("text/plain", document.read_bytes())
        else:
            self.send_error(404)

    def answer(self, content_type: str, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("", 8000), Handler).serve_forever()
