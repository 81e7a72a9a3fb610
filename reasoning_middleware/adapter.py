"""All that the adapters may import from the core. It is not public: the three packages are released together."""

from .assumptions import assumptions
from .checks import Json, SettingError, bad_value, refuse_unknown
from .diagnostics import KINDS_WITHOUT_TEXT
from .dialects.registry import built_in_names
from .exchange import drivers
from .exchange.exchange import Exchange
from .exchange.memory import Memory
from .exchange.native import prepare_native
from .exchange.protocol import Abort, Body, Delta, Done, End, Error, Metadata, NoUsableReply, Raise, Send, Step
from .exchange.turn import Surface
from .fields import dict_at, without
from .messages.reasoning import (
    ALL_REASONING_FIELDS,
    BLOCK_FIELDS,
    reasoning_of,
    reasoning_text,
)
from .messages.roles import SOURCE_KEY, field_of
from .messages.spoiling import is_spoiled, spoiler
from .options import DEFAULTS, OPTION_NAMES, RECORDING_OPTIONS, OptionArguments, Options, Switch, switch
from .profiles.target import NativeApi, Target, target_of
from .reply.server_calls import MAY_BE_PARTIAL
from .reply.server_repair import is_cut_off
from .report import COUNTERS, Observer, Reporter, logger, warn_once
from .request.history.trimming import estimate_tokens
from .request.parameters import REQUEST_FIELDS
from .request.pipeline import with_old_reasoning
from .request.thinking.control import ThinkingOffUnsupported
from .schema import Toolbox, listed
from .wire.chat import ChunkConverter
from .wire.dropping import PING, data_of, drop_from_reply, drop_from_stream, updated, whole_events
from .wire.responses.exchange import ResponsesExchange
from .wire.responses.items import arguments_in
from .wire.responses.request import ResponsesRequest
from .wire.responses.rerouting import for_chat, needs_responses_api
from .wire.responses.stream import EventConverter, Events
from .wire.responses.whole import BodyConverter
from .wire.responses.writer import ANSWER, LAST_EVENTS, SUMMARY, EventWriter

__all__ = [
    "ALL_REASONING_FIELDS",
    "ANSWER",
    "BLOCK_FIELDS",
    "COUNTERS",
    "DEFAULTS",
    "KINDS_WITHOUT_TEXT",
    "LAST_EVENTS",
    "MAY_BE_PARTIAL",
    "OPTION_NAMES",
    "PING",
    "RECORDING_OPTIONS",
    "REQUEST_FIELDS",
    "SOURCE_KEY",
    "SUMMARY",
    "Abort",
    "Body",
    "BodyConverter",
    "ChunkConverter",
    "Delta",
    "Done",
    "End",
    "Error",
    "EventConverter",
    "EventWriter",
    "Events",
    "Exchange",
    "Json",
    "Memory",
    "Metadata",
    "NativeApi",
    "NoUsableReply",
    "Observer",
    "OptionArguments",
    "Options",
    "Raise",
    "Reporter",
    "ResponsesExchange",
    "ResponsesRequest",
    "Send",
    "SettingError",
    "Step",
    "Surface",
    "Switch",
    "Target",
    "ThinkingOffUnsupported",
    "Toolbox",
    "arguments_in",
    "assumptions",
    "bad_value",
    "built_in_names",
    "data_of",
    "dict_at",
    "drivers",
    "drop_from_reply",
    "drop_from_stream",
    "estimate_tokens",
    "field_of",
    "for_chat",
    "is_cut_off",
    "is_spoiled",
    "listed",
    "logger",
    "needs_responses_api",
    "prepare_native",
    "reasoning_of",
    "reasoning_text",
    "refuse_unknown",
    "spoiler",
    "switch",
    "target_of",
    "updated",
    "warn_once",
    "whole_events",
    "with_old_reasoning",
    "without",
]
