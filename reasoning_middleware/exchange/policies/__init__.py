"""One file for each policy."""

from .early_stop import EarlyStop
from .empty_reply import EmptyReply
from .identity import Identity
from .idle_parser import IdleParser
from .misplaced import Misfiled, Misplaced
from .missing_api import MissingApi
from .missing_switch import MissingSwitch
from .missing_tools import MissingTools
from .overflow import FitFollowUp, Shrink
from .own_request import OwnRequest
from .reask import Reask
from .refused_form import RefusedImage, RefusedToolChoice, RefusedTools
from .runaway import Runaway
from .stalls import AlmostCall, AnnouncedCall, UngivenId
from .start_state import StartState
from .strict_template import StrictTemplate

POLICIES = (
    *(Identity, StartState, Misplaced, Misfiled, Shrink, FitFollowUp, IdleParser, MissingTools, StrictTemplate),
    *(MissingSwitch, EmptyReply, RefusedToolChoice, RefusedImage, OwnRequest, RefusedTools, EarlyStop, Runaway),
    *(Reask, AlmostCall, AnnouncedCall, UngivenId, MissingApi),
)
"""They are asked in this order, and the first retry that can be sent is."""
