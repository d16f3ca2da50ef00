"""A module or a folder for each thing that the leader does. None imports another: they meet through hooks."""

# Commands are listed in this order.
FEATURES = (
    "attachments:Attachments",
    "delivery:Delivery",
    "proxy:Proxy",
    "resend:Resend",
    "turns:Turns",
    "queued_prompts:QueuedPrompts",
    "progress:TurnProgress",
    "questions:Questions",
    "pairing:Pairing",
    "names:Names",
    "unrouted:Unrouted",
    "forwarding:Forwarding",
    "app_topics:AppTopics",
    "overview:Overview",
    "stop:Stop",
    "activity.reports:Reports",
    "activity.task_card:TaskCard",
    "usage:UsageCommand",
    "budgets.settings:CapSettings",
    "budgets.budgets:Budgets",
    "budgets.commands:BudgetCommands",
    "classic_mode:ClassicMode",
    "restored_prompts:RestoredPrompts",
    "help:Help",
)
