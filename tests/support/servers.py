"""Debian's ser2net and adb, unpacked so that no service starts, and kept to loopback."""

import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from support import tools
from support.board import free_port


def unpacked(package, program):
    """The words that run it with its own libraries."""
    arch = tools.run("dpkg", "--print-architecture").stdout.strip()
    root = tools.debian_binary(package, arch)
    folders = ":".join(sorted({str(each.parent) for each in root.rglob("lib*.so*")}))
    plugins = [f"GENSIO_LIBRARY_PATH={each}" for each in root.glob("usr/libexec/*/gensio/*")]
    loader = next(root.glob("lib/*/ld-linux*.so.*"))
    return ["env", *plugins, str(loader), "--library-path", folders, str(root / program)]


def is_listening(port):
    """Without connecting, which would take the console."""
    return f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


@contextmanager
def running(*command, port, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options) as server:
        try:
            tools.wait_for(lambda: server.poll() is not None or is_listening(port), "the server")
            assert server.poll() is None
            yield
        finally:
            server.kill()


@contextmanager
def ser2net(protocol, device, folder):
    """Serves a port at 57600 baud as "tcp", "telnet" or "rfc2217", and yields HOST:PORT."""
    port = free_port()
    accepter = {"tcp": "", "telnet": "telnet,", "rfc2217": "telnet(rfc2217),"}[protocol]
    no_mdns = {**os.environ, "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus"}
    config = folder / "ser2net.yaml"
    config.write_text(f"connection: &board\n  accepter: {accepter}tcp,127.0.0.1,{port}\n"
                      f"  connector: serialdev,{device},57600n81,local\n")
    with running(*unpacked("ser2net", "usr/sbin/ser2net"), "-n", "-u", "-P", folder / "ser2net.pid",
                 "-c", config, port=port, env=no_mdns):
        yield f"127.0.0.1:{port}"


@contextmanager
def adb_server(folder):
    """Yields an environment whose `adb` has a server of its own, which looks for no devices."""
    port = free_port()
    program = folder / "adb"
    words = " ".join(f"'{word}'" for word in
                     unpacked("adb", "usr/lib/android-sdk/platform-tools/adb"))
    program.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    program.chmod(0o755)
    env = {**os.environ, "PATH": f"{folder}:/usr/bin:/bin", "HOME": str(folder),
           "TMPDIR": str(folder), "ANDROID_ADB_SERVER_PORT": str(port), "ADB_EMU": "0",
           "ADB_LOCAL_TRANSPORT_MAX_PORT": "0", "ADB_MDNS": "0", "ADB_USB": "0"}
    with running(program, "nodaemon", "server", port=port, env=env):
        yield env


@contextmanager
def without_shell_v2(adbd_port):
    """Yields a port that leads to adbd, and hides that feature as if it were from before Android 7.
    adb then asks for the old service, which adbd still has. Neither checks a message's sum."""
    def carry(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data.replace(b"shell_v2", b"shell_xx"))

    def serve():
        with suppress(OSError), listener.accept()[0] as adb, \
                socket.create_connection(("127.0.0.1", adbd_port)) as adbd:
            for each in adb, adbd:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=carry, args=(adbd, adb), daemon=True).start()
            carry(adb, adbd)
            adbd.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", free_port())) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
