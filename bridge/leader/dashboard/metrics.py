"""Prometheus metrics, worked out at each scrape from the inspection report and each profile's counts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from aiohttp import web
from msgspec import Struct
from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder

from bridge.leader.diagnostics import Diagnostics
from bridge.leader.follower_states import STATES
from bridge.leader.profiles import Profiles
from routing.calls import Json, Outcome, Throttled

# Each row holds its labels' values, and then its own. A value that is not known makes no sample, rather than a zero.
Rows = Iterable[tuple[object, ...]]
Kind = type[GaugeMetricFamily | CounterMetricFamily]


def scrape(report: Json, profiles: Profiles, accept: str) -> web.Response:
    registry = CollectorRegistry()
    registry.register(_Collector(report, {profile.name: profile.diagnostics for profile in profiles.running()}))
    ProcessCollector(registry=registry)
    encode, content_type = choose_encoder(accept)
    return web.Response(body=encode(registry), headers={"Content-Type": content_type, "Cache-Control": "no-store"})


class _Collector(Struct, eq=False):
    report: Json
    diagnostics: dict[str, Diagnostics]

    def collect(self) -> Iterator[Metric]:
        yield _gauge("leader_epoch", "Rises with each takeover.", "", [(self.report["leader"]["epoch"],)])
        for group in (self._traffic, self._chats, self._followers, self._spend, self._actors):
            yield from group()

    def _traffic(self) -> Iterator[Metric]:
        running = self.diagnostics.items()
        calls = [(name, *key, count) for name, each in running for key, count in each.calls.copy().items()]
        yield _counter(
            "telegram_calls",
            "Attempts at Bot API calls.",
            "profile method outcome",
            ((name, method, _label(outcome), count) for name, method, outcome, count in calls),
        )
        throttled = dict.fromkeys(self.diagnostics, 0)
        for name, _, outcome, count in calls:
            throttled[name] += count if outcome is Throttled else 0
        yield _counter("telegram_throttled", "429s from Telegram.", "profile", throttled.items())
        unknown = ((name, each.unknown_count) for name, each in running)
        yield _counter("unknown_outcomes", "Sends that may or may not have arrived.", "profile", unknown)
        dropped = ((name, *key, count) for name, each in running for key, count in each.dropped.copy().items())
        labels = "profile follower method parameter"
        yield _counter("dropped_parameters", "Calls from which an unknown parameter was left out.", labels, dropped)
        polling = ((name, each.poll_problem is None) for name, each in running)
        yield _gauge("poll_up", "Whether the long poll is working.", "profile", polling)
        polled = ((name, each.polled_at) for name, each in running)
        yield _gauge("last_poll_timestamp_seconds", "When a poll was last answered and stored.", "profile", polled)
        answering = ((each["name"], each["answering"]) for each in self.report["profiles"])
        yield _gauge("profile_up", "Whether the profile is running and answering.", "profile", answering)

    def _chats(self) -> Iterator[Metric]:
        for name, meaning, key in (
            ("chat_waiting_calls", "Calls that wait for the chat's budget.", "waiting"),
            ("chat_calls_per_second", "The chat's present rate, which a 429 lowers.", "rate"),
            ("chat_flood_wait_seconds", "What is left of a 429's wait.", "flood_wait"),
        ):
            rows = ((profile, chat["chat_id"], chat[key]) for profile, chat in self._in_profiles("chats"))
            yield _gauge(name, meaning, "profile chat", rows)

    def _followers(self) -> Iterator[Metric]:
        followers = self.report["followers"]
        answering = [each for each in self.report["profiles"] if each["answering"]]
        counts = Counter((each["profile"], each["state"]) for each in followers)
        by_state = ((each["name"], state, counts[each["name"], state]) for each in answering for state in STATES)
        yield _gauge("followers", "Followers in each state.", "profile state", by_state)
        unnamed = ((each["name"], each["unnamed_questions"]) for each in answering)
        yield _gauge("unnamed_questions", "Open questions of scripts that gave no name.", "profile", unnamed)
        queues = ("inbox", "turns", "outbox")
        depths = ((each["profile"], each["name"], queue, each[queue]) for each in followers for queue in queues)
        yield _gauge("queue_depth", "What waits in a follower's queues.", "profile follower queue", depths)
        outboxes = ((each["name"], each["outbox"]) for each in answering)
        yield _gauge("outbox_depth", "Operations that wait to go out, the leader's own too.", "profile", outboxes)

    def _spend(self) -> Iterator[Metric]:
        spenders = [each for each in self.report["followers"] if each["today"]]
        for name, meaning, key in (
            ("spend_today_dollars", "The known part of today's cost: a list-price estimate, not a bill.", "cost_usd"),
            ("inexact_calls_today", "Today's model calls with no price, or only part of one.", "inexact_calls"),
        ):
            rows = ((each["profile"], each["name"], each["today"][key]) for each in spenders)
            yield _gauge(name, meaning, "profile follower", rows)
        for name, meaning, key in (
            ("cap_limit_dollars", "A spend cap. The shared one has no follower.", "limit_usd"),
            ("cap_spent_dollars", "What counts towards a cap: a list-price estimate, not a bill.", "spent_usd"),
        ):
            caps = ((who, cap["follower"] or "", cap["period"], cap[key]) for who, cap in self._in_profiles("caps"))
            yield _gauge(name, meaning, "profile follower period", caps)

    def _actors(self) -> Iterator[Metric]:
        def rows(key: str) -> Rows:
            return ((each["kind"], each["name"], each[key]) for each in self.report["actors"])

        yield _counter("actor_restarts", "Crashes of an actor.", "kind name", rows("restarts"))
        yield _gauge("actor_mailbox", "Messages that wait for an actor.", "kind name", rows("mailbox"))
        yield _gauge("actor_busy_seconds", "Time on its present message.", "kind name", rows("busy_seconds"))

    def _in_profiles(self, key: str) -> Iterator[tuple[str, Json]]:
        return ((profile["name"], item) for profile in self.report["profiles"] for item in profile[key])


def _label(outcome: type[Outcome]) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", outcome.__name__).lower()


def _metric(kind: Kind, name: str, meaning: str, labels: str, rows: Rows) -> Metric:
    family = kind(f"threadline_{name}", meaning, labels=labels.split())
    for *label_values, value in rows:
        if isinstance(value, int | float):
            family.add_metric([str(each) for each in label_values], value)
    return family


_gauge, _counter = partial(_metric, GaugeMetricFamily), partial(_metric, CounterMetricFamily)
