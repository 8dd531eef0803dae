"""The daemon as a real process, with a socket that stands in for systemd's."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("alertsieve"))
PATIENCE_SECONDS = 120


def until(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Daemon:
    """Use as a context manager, which returns when the daemon says that it is ready."""

    def __init__(self, arguments, *, program=(PROGRAM,), environment=()):
        self.notices = []
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("")
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        address = "@" + self._socket.getsockname()[1:].decode()
        self.process = subprocess.Popen(
            [*program, *map(str, arguments)],
            env={**os.environ, "NOTIFY_SOCKET": address, **dict(environment)},
            stderr=self._log,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with suppress(OSError):
            while message := self._socket.recv(4096):
                self.notices += message.decode().split("\n")

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def children(self):
        found = subprocess.run(["ps", "-o", "pid=", "--ppid", str(self.process.pid)], stdout=subprocess.PIPE)
        return [int(pid) for pid in found.stdout.split()]

    def reload(self):
        before = self.notices.count("READY=1")
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self.notices.count("READY=1") > before)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log

    def __enter__(self):
        try:
            until(lambda: "READY=1" in self.notices or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        assert "Traceback" not in self.log, self.log


def stored(site):
    return site.column("SELECT count(*) FROM alert_rows")[0]
