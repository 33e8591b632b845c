"""A session bus with a notification server on it, which writes down what it is asked to show."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rigs.waiting import wait_until

NAME = "org.freedesktop.Notifications"
RECORD = Path.home() / "notifications.jsonl"


def shown() -> list[str]:
    return [json.loads(line) for line in RECORD.read_text().splitlines()]


@contextmanager
def desktop() -> Iterator[None]:
    """The bus lies where a login would have it."""
    socket = Path(os.environ["XDG_RUNTIME_DIR"]) / "bus"
    address = f"unix:path={socket}"
    bus = subprocess.Popen(["dbus-daemon", "--session", "--nofork", f"--address={address}"])
    wait_until("the bus is up", socket.exists)
    server = subprocess.Popen([sys.executable, "-B", "-m", __name__, address], cwd=Path(__file__).parents[1])
    try:
        wait_until("the server is up", RECORD.exists)
        yield
    finally:
        for process in (server, bus):
            process.kill()
            process.wait()


def serve(address: str) -> None:
    import dbus.mainloop.glib
    import dbus.service
    from gi.repository import GLib

    class Server(dbus.service.Object):
        @dbus.service.method(NAME, in_signature="susssasa{sv}i", out_signature="u", message_keyword="message")
        def Notify(
            self,
            _program: str,
            _replaces: int,
            _icon: str,
            title: str,
            body: str,
            _actions: list[str],
            _hints: dict[str, object],
            _timeout: int,
            message: dbus.lowlevel.Message,
        ) -> int:
            assert message.get_signature() == "susssasa{sv}i"
            with RECORD.open("a") as record:
                print(json.dumps(f"{title}\n{body}"), file=record)
            return 1

    dbus.mainloop.glib.DBusGMainLoop(set_as_default=True)
    name = dbus.service.BusName(NAME, dbus.bus.BusConnection(address))
    Server(name, "/org/freedesktop/Notifications")
    RECORD.touch()
    GLib.MainLoop().run()


if __name__ == "__main__":
    serve(sys.argv[1])
