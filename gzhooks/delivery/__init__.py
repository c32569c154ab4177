"""Gets recorded events to adapters: the outbox, plan lifecycles and the webhook."""
