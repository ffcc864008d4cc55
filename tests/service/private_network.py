"""Run a command behind a proxy that records requests, and list what it listens on.

This runs inside a network namespace that has only loopback, and prints its findings as JSON.
"""

import json
import os
import socketserver
import subprocess
import sys
import threading
import time

import psutil

requests = []


class Proxy(socketserver.StreamRequestHandler):
    def handle(self):
        requests.append(self.rfile.readline().decode(errors="replace").strip())


def unroutable_attempts():
    """The kernel counts every packet or connection that had no route out."""
    with open("/proc/net/snmp") as table:  # noqa: PTH123
        names, values = (line.split() for line in table if line.startswith("Ip:"))
    return int(dict(zip(names, values, strict=True))["OutNoRoutes"])


server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy)
threading.Thread(target=server.serve_forever, daemon=True).start()
address = f"http://127.0.0.1:{server.server_address[1]}"
environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
environment |= {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1,localhost"}
process, listening = subprocess.Popen(sys.argv[1:], env=environment, stdout=sys.stderr), set()
while process.poll() is None:
    listening |= {c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN"}
    time.sleep(0.2)
found = {"status": process.returncode, "requests": requests, "listening": sorted(listening)}
print(json.dumps({**found, "unroutable": unroutable_attempts()}))
