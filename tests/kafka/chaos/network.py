"""Proxies on loopback between our own processes, which can hold one request or part two processes.

Each process has a lane: a listener on every broker, which advertises a proxy's address in place of its own.
"""

import asyncio
import struct
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from ops.kafka.broker import free_port

PRODUCE, HEARTBEAT, ADD_PARTITIONS, ADD_OFFSETS, END_TRANSACTION = 0, 12, 24, 25, 26
IN_A_TRANSACTION = (PRODUCE, ADD_PARTITIONS, ADD_OFFSETS, END_TRANSACTION)
PATIENCE_SECONDS = 300


@dataclass
class Request:
    link: "Link"
    client: asyncio.StreamWriter
    kind: int
    transactional_id: bytes | None
    released: asyncio.Event = field(default_factory=asyncio.Event)

    def hang_up(self):
        """On the client alone. The request still reaches the broker."""
        self.client.transport.abort()


def _read_header(frame):
    """The kind of request, and the transactional id that the versions of aiokafka begin with."""
    kind, _, _, client_id_length = struct.unpack_from(">hhih", frame)
    if kind not in IN_A_TRANSACTION:
        return kind, None
    body = frame[10 + client_id_length :]
    (length,) = struct.unpack_from(">h", body)
    return kind, body[2 : 2 + length] if length > 0 else None


class Link:
    """From one lane to one broker."""

    def __init__(self, lane, broker, traps):
        self.lane, self.broker, self._traps = lane, broker, traps
        self.port, self.broker_port = free_port(), free_port()
        self._flowing, self._stalls, self._cuts, self._clients = asyncio.Event(), 0, 0, set()
        self._flowing.set()

    @asynccontextmanager
    async def stalled(self):
        """Nothing passes and nobody is told. Afterwards, what was sent arrives."""
        self._stalls += 1
        self._flowing.clear()
        yield
        self._stalls -= 1
        if not self._stalls:
            self._flowing.set()

    @asynccontextmanager
    async def cut(self):
        """Connections are reset, new ones too."""
        self._cuts += 1
        self.reset()
        yield
        self._cuts -= 1

    def reset(self):
        for client in self._clients:
            client.transport.abort()

    async def serve(self, from_client, client):
        self._clients.add(client)
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            if not self._cuts:
                from_broker, broker = await asyncio.open_connection("127.0.0.1", self.broker_port)
                answering = asyncio.create_task(self._pass_answers(from_broker, client))
                try:
                    await self._pass_requests(from_client, client, broker)
                finally:
                    answering.cancel()
                    broker.close()
        self._clients.remove(client)
        client.close()

    async def _pass_requests(self, from_client, client, broker):
        while True:
            size = await from_client.readexactly(4)
            frame = await from_client.readexactly(int.from_bytes(size))
            if self._traps and self._flowing.is_set():
                await self._offer(Request(self, client, *_read_header(frame)))
            await self._flowing.wait()
            broker.write(size + frame)

    async def _offer(self, request):
        for caught, wanted in self._traps.items():
            if not caught.done() and wanted(request):
                caught.set_result(request)
                await request.released.wait()
                return

    async def _pass_answers(self, from_broker, client):
        with suppress(OSError):
            while answer := await from_broker.read(2**16):
                await self._flowing.wait()
                client.write(answer)
        await self._flowing.wait()
        client.close()


class Network:
    def __init__(self, lanes, brokers):
        self._traps = {}
        self.links = {lane: [Link(lane, broker, self._traps) for broker in range(brokers)] for lane in lanes}

    def address(self, lane):
        return ",".join(f"127.0.0.1:{link.port}" for link in self.links[lane])

    @asynccontextmanager
    async def running(self):
        links = [link for lane in self.links.values() for link in lane]
        servers = [await asyncio.start_server(link.serve, "127.0.0.1", link.port) for link in links]
        try:
            yield
        finally:
            for server in servers:
                server.close()

    @asynccontextmanager
    async def holding(self, wanted, seconds=PATIENCE_SECONDS):
        """The next request that is `wanted`, which goes on to its broker afterwards."""
        caught = asyncio.get_running_loop().create_future()
        self._traps[caught] = wanted
        try:
            await asyncio.wait([caught], timeout=seconds)
            if not caught.done():
                raise TimeoutError(f"the service made no such request in {seconds} seconds")
            yield caught.result()
        finally:
            del self._traps[caught]
            if caught.done():
                caught.result().released.set()
