"""A request for a provider's own Messages or Responses API. Only the options that are set change it."""

from __future__ import annotations

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..options import Options
from ..profiles.target import NativeApi, target_of
from ..report import Observer, Reporter
from ..request.pipeline import history_changes, prepare_native_request
from ..request.thinking.control import ThinkingOffUnsupported
from .turn import Surface


def prepare_native(
    api: NativeApi, options: Options, request: Json, surface: Surface, observer: Observer | None
) -> tuple[Json, list[Json]]:
    """The request to send, and its diagnostics. Raises only `ThinkingOffUnsupported`."""
    model = str(request.get("model") or "")
    reporter = Reporter(model, options.on_diagnostic, observer, surface.call_id, options.dry_run)
    target = target_of(model, options.base_model, surface.api_base, options.server).behind(api)
    diagnostics: list[Diagnostic] = []

    def note(kind: str, excerpt: str) -> None:
        diagnostics.append(reporter.tell(diagnose(kind, model, excerpt)))

    sent = request
    try:
        sent = prepare_native_request(request, target, options, note, surface.count_tokens)
        reporter.count("history_changes", history_changes(request, sent))
    except ThinkingOffUnsupported:
        if options.acts:
            raise
    except Exception as error:
        diagnostics.append(reporter.failure(error))
    if options.dry_run:
        return dict(request), []
    return dict(sent), [diagnostic.to_dict() for diagnostic in diagnostics]
