#!/usr/bin/python3
"""impi-peer.py ADDRESS:PORT SCENE [ARGUMENT]: an IMPI client that is not ours, on the wire.

It is client 0, with one host of two processes, unless the scene says otherwise.
"""

import os
import socket
import struct
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

DATA, DATASYNC, PROTOACK, SYNCACK, CANCEL, CANCELYES, CANCELNO, FINI = range(8)
HEADER = struct.Struct(">II24s24sQQQiiQ32x")
ACKMARK, HIWATER = 3, 5
SERVER = (sys.argv[1].rpartition(":")[0], int(sys.argv[1].rpartition(":")[2]))


class Packet(NamedTuple):
    kind: int
    length: int
    source: bytes
    destination: bytes
    send_id: int = 0
    receive_id: int = 0
    message_length: int = 0
    source_rank: int = 0
    tag: int = 0
    context: int = 0


def take(link: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        more = link.recv(count - len(data))
        assert more, "the connection has closed"
        data += more
    return data


def is_closed(link: socket.socket) -> bool:
    try:
        return link.recv(1) == b""
    except ConnectionResetError:
        return True


def words(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}I", *numbers)


def command(link: socket.socket, name: bytes, body: bytes = b"") -> None:
    link.sendall(name + words(len(body)) + body)


def answer(link: socket.socket, name: bytes) -> bytes:
    assert take(link, 4) == name
    return take(link, int.from_bytes(take(link, 4), "big"))


def join(rank: int, key: int) -> socket.socket:
    link = socket.create_connection(SERVER, timeout=20)
    command(link, b"AUTH", words(2))
    assert take(link, 8) == words(1, 0)
    link.sendall(struct.pack(">Q", key))
    command(link, b"IMPI", words(rank))
    return link


class Client:
    def __init__(self, rank: int = 0, window: tuple[int, int] = (ACKMARK, HIWATER)) -> None:
        self.server = join(rank, int(os.environ["IMPI_AUTH_KEY"]))
        answer(self.server, b"IMPI")
        self.listener = socket.create_server((self.server.getsockname()[0], 0))
        self.listener.settimeout(20)
        address = bytes(12) + socket.inet_aton(self.listener.getsockname()[0])
        self.own = [address + struct.pack(">Q", pid) for pid in (31, 32)]
        offers = {
            0x1000: words(0, 0), 0x1100: words(1), 0x1200: words(2), 0x1300: words(65536),
            0x1400: words(2**31 - 1), 0x1500: words(2**32 - 1), 0x1600: words(2**32 - 1),
            0x1700: b"a label that only this client has", 0x2000: address,
            0x2100: words(self.listener.getsockname()[1]), 0x2200: words(2),
            0x2300: words(window[0]), 0x2400: words(window[1]), 0x3000: address * 2,
            0x3100: b"".join(each[16:] for each in self.own),
        }  # fmt: skip
        self.said: dict[int, bytes] = {}
        for label, offer in offers.items():
            command(self.server, b"COLL", words(label) + offer)
            self.said[label] = answer(self.server, b"COLL")[8:]
        pids = self.said[0x3100]
        self.procs = [self.said[0x3000][2 * at : 2 * at + 16] + pids[at : at + 8] for at in range(0, len(pids), 8)]
        self.links: dict[int, socket.socket] = {}
        self.acks = 0
        command(self.server, b"DONE")
        answer(self.server, b"DONE")

    def accept(self) -> "Client":
        for _ in range(len(self.said[0x2100]) // 4 - 1):
            link = self.listener.accept()[0]
            link.settimeout(20)
            self.links[int.from_bytes(take(link, 4), "big")] = link
        return self

    def call(self, host: int) -> socket.socket:
        address = socket.inet_ntoa(self.said[0x2000][16 * host + 12 : 16 * host + 16])
        port = int.from_bytes(self.said[0x2100][4 * host : 4 * host + 4], "big")
        return socket.create_connection((address, port), timeout=20)

    def send(self, packet: Packet, payload: bytes = b"") -> None:
        self.links[1].sendall(HEADER.pack(*packet) + payload)

    def read(self) -> tuple[Packet, bytes]:
        """The next packet that is not an acknowledgement."""
        while True:
            packet = Packet(*HEADER.unpack(take(self.links[1], HEADER.size)))
            if packet.kind != PROTOACK:
                assert packet.kind <= DATASYNC or packet.length == 0
                return packet, take(self.links[1], packet.length)
            assert (packet.source, packet.destination) == (self.procs[2], self.own[0])
            self.acks += 1

    def read_all(self) -> list[Packet]:
        """Until nothing more comes."""
        packets: list[Packet] = []
        try:
            while True:
                packets.append(self.read()[0])
                self.links[1].settimeout(0.3)
        except TimeoutError:
            self.links[1].settimeout(20)
        return packets

    def barrier(self) -> None:
        """MPI_Finalize's, as its root."""
        packet = self.read()[0]
        assert (packet.kind, packet.length, packet.tag, packet.context) == (DATA, 0, 110, 1), packet
        self.send(Packet(DATA, 0, self.own[0], self.procs[2], tag=110, context=1))

    def finish(self) -> None:
        for link in self.links.values():
            link.sendall(HEADER.pack(*Packet(FINI, 128, b"", b"")))
        for link in self.links.values():
            while HEADER.unpack(take(link, HEADER.size))[0] != FINI:
                pass
        command(self.server, b"FINI")


def records() -> list[tuple[str, bytes]]:
    found: list[tuple[str, bytes]] = []
    for line in open(sys.argv[3], encoding="ascii"):
        parts = line.split()
        if not parts or line.startswith("#"):
            continue
        way = found[-1][0] if line[0].isspace() else parts.pop(0)
        data = bytes.fromhex(parts[1]) * int(parts[2]) if parts[0] == "fill" else bytes.fromhex("".join(parts))
        found.append((way, (found.pop()[1] if line[0].isspace() else b"") + data))
    return found


def scene_startup() -> None:
    """Be both of LAM's clients, and expect the very bytes that they accepted."""
    links = {f"C{rank}>S": socket.create_connection(SERVER, timeout=20) for rank in range(2)}
    for way, data in records():
        if way in links and not (data.startswith(b"AUTH") and data.endswith(b"\1")):
            for at in range(len(data)):
                links[way].send(data[at : at + 1])
        elif way == "S>*" and data != words(0, 0):
            assert all(take(link, len(data)) == data for link in links.values()), data.hex()
    assert all(is_closed(link) for link in links.values())


def scene_replay() -> None:
    """Send LAM's first ten messages, with only the processes' names and our receive's number changed."""
    client = Client(window=(10, 20)).accept()
    receive_id = 0
    for data in [data for way, data in records() if way == "H0>H1"][:11]:
        packet = Packet(*HEADER.unpack(data[: HEADER.size]))
        packet = packet._replace(source=client.own[0], destination=client.procs[2])
        client.send(packet._replace(receive_id=receive_id) if packet.receive_id else packet, data[HEADER.size :])
        if packet.kind == DATASYNC:
            reply = client.read()[0]
            assert reply[:5] == (SYNCACK, 0, client.procs[2], client.own[0], packet.send_id), reply
            receive_id = reply.receive_id
    client.barrier()
    assert client.read()[0].kind == FINI and client.acks == 1
    client.send(Packet(FINI, 128, bytes(16) + b"\xff" * 8, bytes(16) + b"\xff" * 8))
    assert is_closed(client.links[1])
    command(client.server, b"FINI")


def scene_windows() -> None:
    """Our rank sends 11 messages to our first process, and then 2 to our second."""
    client = Client().accept()
    ours = client.procs[2]
    assert [each.destination for each in client.read_all()] == [client.own[0]] * HIWATER + [client.own[1]] * 2
    # Its window to that process is shut, but its acknowledgements still come.
    for _ in range(ACKMARK):
        client.send(Packet(DATA, 0, client.own[0], ours, tag=1))
    client.send(Packet(PROTOACK, 128, client.own[0], ours))
    assert len(client.read_all()) == ACKMARK and client.acks == 1
    client.send(Packet(PROTOACK, 128, client.own[0], ours))
    assert len(client.read_all()) == ACKMARK
    client.send(Packet(PROTOACK, 128, client.own[0], ours))
    client.send(Packet(DATA, 0, client.own[0], ours, tag=7))
    client.barrier()
    client.finish()


def scene_cancel() -> None:
    """Our rank receives one message with tag 7."""
    client = Client().accept()
    first = Packet(DATASYNC, 0, client.own[0], client.procs[2], send_id=2**63 + 5, tag=1)
    client.send(first)
    client.send(first._replace(kind=CANCEL, length=128))
    assert client.read()[0][:5] == (CANCELYES, 0, client.procs[2], client.own[0], first.send_id)
    client.send(first._replace(tag=7))
    client.send(first._replace(kind=CANCEL, length=128))
    assert sorted(client.read()[0].kind for _ in range(3)) == [DATA, SYNCACK, CANCELNO]
    client.finish()


def scene_deaf() -> None:
    """Read nothing, until a file says that the others have got on without us."""
    client = Client(window=(64, 65536)).accept()
    while not os.path.exists("mark1"):
        time.sleep(0.02)
    for _ in range(64):
        client.send(Packet(DATA, 0, client.own[0], client.procs[2], tag=1))
    time.sleep(0.2)
    passed = 0
    for _ in range(int(sys.argv[3])):
        client.read()
        passed += client.acks
    assert passed > 0, "the acknowledgement did not overtake the data"
    client.finish()


def scene_bad() -> None:
    client = Client().accept()
    good = Packet(DATA, 0, client.own[0], client.procs[2], tag=1)
    big = good._replace(length=60000, message_length=60000)
    flaws = {
        "oversized": HEADER.pack(*good._replace(length=65537, message_length=65537)),
        "negative": HEADER.pack(*good._replace(length=2**32 - 1, message_length=2**64 - 1)),
        "type": HEADER.pack(*good._replace(kind=8)),
        "sender": HEADER.pack(*good._replace(source=client.procs[2])),
        "addressee": HEADER.pack(*good._replace(destination=client.own[1])),
        "orphan": HEADER.pack(*good._replace(message_length=9, receive_id=1)),
        "answer": HEADER.pack(*good._replace(kind=SYNCACK, send_id=77)),
        "flood": (HEADER.pack(*big) + bytes(60000)) * 200,
        "cut": HEADER.pack(*big) + b"x",
        "stall": HEADER.pack(*good)[:50],
        "gone": b"",
    }
    try:
        client.links[1].sendall(flaws[sys.argv[3]])
        if sys.argv[3] in ("cut", "gone"):
            client.links[1].close()
            time.sleep(1.5)
        while client.links[1].recv(4096):
            pass
    except OSError:
        pass


def scene_impostor() -> None:
    """As the last of three hosts, first claim to be others."""
    client = Client(rank=1)
    for greeting in (words(1) + bytes(16), words(0), words(99), b"GET / HTTP/1.0\r\n\r\n"):
        link = client.call(0)
        link.sendall(greeting)
        assert is_closed(link), greeting
    client.call(0).sendall(b"\0")
    for host in range(2):
        client.links[host] = client.call(host)
        client.links[host].sendall(words(2))
    client.finish()


def scene_turned_away() -> None:
    assert is_closed(join(1, 999))


def scene_crowd() -> None:
    """Be all of 32 clients, of which the odd ones leave a label out."""
    links = [join(rank, int(os.environ["IMPI_AUTH_KEY"])) for rank in range(32)]
    for rank, link in enumerate(links):
        if rank % 2 == 0:
            command(link, b"COLL", words(1, rank))
        command(link, b"COLL", words(2) + bytes([rank]) * 40000)
        command(link, b"DONE")
    for link in links:
        assert answer(link, b"IMPI") == words(32)
        assert answer(link, b"COLL") == words(1, 0x55555555, *range(0, 32, 2))
        assert answer(link, b"COLL") == words(2, 2**32 - 1) + b"".join(bytes([rank]) * 40000 for rank in range(32))
        assert answer(link, b"DONE") == b""
        command(link, b"FINI")


scene: Callable[[], None] = globals()["scene_" + sys.argv[2]]
scene()
print("peer: ok")
