"""The relay itself: it passes each request on, or replays the reply that the same request got before."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from aiohttp import ClientError, ClientResponse, ClientSession, ClientTimeout, TCPConnector, web

from reasoning_middleware.keys import explain_unauthorized, read_key

from .ledger import Ledger
from .meter import Meter
from .store import Json, KeptReply, ReplyStore

GENERATING_PATHS = ("/completions", "/api/chat", "/api/generate")
REQUEST_HEADERS = ("Content-Type",)  # not Authorization: a client may have found a key that is meant for another server
REPLY_HEADERS = ("Content-Type", "Server")  # a client may tell the kind of server by the second
STREAM_TYPES = ("text/event-stream", "application/x-ndjson")


class Relay:
    def __init__(self, upstream: str, store: ReplyStore, key_env: str | None = None) -> None:
        self.ledger = Ledger()
        self.outage: str | None = None
        """Set once the model server could not be reached, or refused the key."""
        self._upstream = upstream
        self._store = store
        self._key_env = key_env
        self._api_key = read_key(key_env)

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator[str]:
        """Yields the relay's URL."""
        # Cancelling the handler of a client that left closes its upstream, which stops generation.
        runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=1)
        # llama-server drops idle connections within seconds, and a reused one could fail a request.
        connector = TCPConnector(force_close=True)
        async with ClientSession(connector=connector, timeout=ClientTimeout(total=None)) as self._session:
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
                yield f"http://127.0.0.1:{runner.addresses[0][1]}"
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        generates = request.method == "POST" and request.path.endswith(GENERATING_PATHS)
        try:
            return await (self._generate(request) if generates else self._pass_on(request))
        except ClientError as error:
            self.outage = f"The model server at {self._upstream} failed: {error}"
            return web.json_response({"error": {"message": self.outage}}, status=502)

    async def _pass_on(self, request: web.BaseRequest) -> web.Response:
        async with await self._send(request) as upstream:
            headers = _pick(upstream.headers, REPLY_HEADERS)
            return web.Response(body=await upstream.read(), status=upstream.status, headers=headers)

    async def _generate(self, request: web.BaseRequest) -> web.StreamResponse:
        body = await request.json()
        meter = self.ledger.meter_for(body)
        if kept := self._store.get(request.path, body):
            return _replay(kept, meter)
        async with await self._send(request) as upstream:
            headers = _pick(upstream.headers, REPLY_HEADERS)
            if upstream.ok and _is_stream(headers):
                return await self._stream(request, body, upstream, meter)
            reply = await upstream.read()
        if upstream.status == 401:
            self.outage = f"The model server at {self._upstream} answered 401. {explain_unauthorized(self._key_env)}"
        if upstream.ok:
            meter.read_whole(reply)
            self._store.put(request.path, body, KeptReply(headers, reply.decode(errors="replace")))
        return web.Response(body=reply, status=upstream.status, headers=headers)

    async def _stream(
        self, request: web.BaseRequest, body: Json, upstream: ClientResponse, meter: Meter
    ) -> web.StreamResponse:
        headers = _pick(upstream.headers, REPLY_HEADERS)
        response = web.StreamResponse(headers=headers)
        received = bytearray()
        try:
            await response.prepare(request)
            async for piece in upstream.content.iter_any():
                received += piece
                meter.read_piece(piece)
                if meter.saw_last_event:  # kept before it is sent, since a client hangs up as soon as it has it
                    self._store.put(request.path, body, KeptReply(headers, received.decode(errors="replace")))
                await response.write(piece)
        except (ClientError, ConnectionError):
            if request.transport:  # a stream that died must not look finished
                request.transport.close()
        return response

    async def _send(self, request: web.BaseRequest) -> ClientResponse:
        headers = _pick(request.headers, REQUEST_HEADERS)
        if self._api_key:
            headers["Authorization"] = f"Bearer {self._api_key}"
        url, data = self._upstream + request.path_qs, await request.read()
        return await self._session.request(request.method, url, data=data, headers=headers, allow_redirects=False)


def _replay(kept: KeptReply, meter: Meter) -> web.Response:
    body = kept.body.encode()
    if _is_stream(kept.headers):
        meter.read_piece(body)
    else:
        meter.read_whole(body)
    return web.Response(body=body, headers=kept.headers)


def _is_stream(headers: Mapping[str, str]) -> bool:
    return headers.get("Content-Type", "").startswith(STREAM_TYPES)


def _pick(headers: Mapping[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: headers[name] for name in names if name in headers}
