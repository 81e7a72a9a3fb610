"""The exchange of a request for an open model's own Responses API."""

from __future__ import annotations

from ...checks import Json
from ...exchange.exchange import Exchange
from ...exchange.plan import prompts_tools
from ...exchange.turn import Surface
from ...options import Options
from ...report import Observer
from .request import ResponsesRequest
from .rerouting import reroute_of


class ResponsesExchange(Exchange):
    def __init__(
        self, options: Options, given: Json, surface: Surface, streams: bool, observer: Observer | None, reroutes: bool
    ) -> None:
        self.request = ResponsesRequest(given)
        # The API stores by default, but a client whose requests may be rerouted cannot count on that.
        stores = given.get("previous_response_id") or not reroutes if given.get("store") is None else given["store"]
        surface = surface._replace(
            api="responses",
            count_tokens=self.request.count_tokens,
            caller=(*surface.caller, True),  # what one API of a server refuses, the other may take
            stores_reply=bool(stores or given.get("conversation") or given.get("background")),
            reroute=reroute_of(given) if reroutes else None,
        )
        super().__init__(self.request.limit(options), self.request.chat, surface, streams=streams, observer=observer)

    def encode(self, sent: Json) -> Json:
        """Unless the operator or the model calls for prompted tools, they mean that the server takes no tool at all."""
        return self.request.encode(sent, keeps_hosted_tools=prompts_tools(self.turn.options, self.turn.target))
