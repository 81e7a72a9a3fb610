"""`/v1/messages` and `/v1/responses`: rerouted to chat where that can be done, and else sent as they are."""
