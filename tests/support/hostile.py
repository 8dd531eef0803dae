"""Alerts whose text is written to break out of wherever it is shown."""

import json
from base64 import b64encode

from alertsieve.text import UNSAFE

MESSAGES = [
    "\x1b]0;owned\x07\x1b[2J clear \x9b31m \u202e reversed",
    "<script>document.title='owned'</script><img src=x onerror=alert(1)> {{ 7*7 }}",
    "[bold red]markup[/] [/nothing] [@click=app.quit]x[/]",
    "=cmd|' /C calc'!A0;=1+1",
    "quotes ' \" and |pipes| a=b src=6.6.6.6 c:\\dir",
    "first\nsuppress gen_id 0, sig_id 0\r\n]] os.exit() --\\",
]
SECRET = "hunter2"


def hostile_log():
    """EVE lines, one signature a message, each with a password in its request, payload and other fields."""
    return [
        json.dumps(
            {
                "timestamp": f"2026-03-14T00:00:0{number}.250000+0000",
                "event_type": "alert",
                "src_ip": "192.0.2.1",
                "src_port": 4000,
                "dest_ip": "10.0.0.2",
                "dest_port": 80,
                "proto": "TCP",
                "alert": {
                    "gid": 1,
                    "signature_id": 7000 + number,
                    "rev": 2,
                    "signature": message,
                    "category": message,
                    "severity": 1 + number % 4,
                },
                "http": {"url": f"/login?password={SECRET}", "http_user_agent": message},
                "payload": b64encode(f"{SECRET} {message}".encode()).decode(),
                message: SECRET,
            }
        )
        + "\n"
        for number, message in enumerate(MESSAGES)
    ]


def is_inert(text):
    return not set(map(ord, text)) & set(UNSAFE) - {ord("\n")}
