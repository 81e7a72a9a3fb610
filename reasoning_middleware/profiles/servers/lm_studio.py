"""LM Studio. Its error texts are from users' reports."""

from ..server_spec import TEMPLATE_SERVER, WEIGHTS, ErrorTexts, Server, Signs

SERVER = Server(
    "lm-studio",
    TEMPLATE_SERVER._replace(
        source="LM Studio's docs; user reports (lmstudio-bug-tracker 1773)",
        effort_none="always",  # it is reported to ignore the template's switch
    ),
    Signs(errors=("tokens to keep from the initial prompt", "Error rendering prompt with jinja template")),
    ErrorTexts(
        call_parser_failed=("Failed to generate a valid tool call",),
        overflow=(r"n_keep\W+\d+\W+>= n_ctx|Trying to keep the first",),
        context_size=(r"n_ctx\W+(\d+)",),
        prompt_size=(r"(?:n_keep\W+|Trying to keep the first )(\d+)",),
    ),
    providers={"lm_studio": WEIGHTS},
)
