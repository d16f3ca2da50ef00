"""OpenClaw keeps a database for each of its agents, with a row for each line of a session in Pi's format."""

import io
from collections.abc import Iterator
from pathlib import Path

from bridge.usage.calls import CONVERSATION, LoggedCall
from bridge.usage.databases import DatabaseReader, query
from bridge.usage.formats.pi import PiReader
from bridge.usage.paths import expand, folders_in
from bridge.usage.tail import decompressed

_EVENTS = "SELECT CAST(event_json AS BLOB), event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
_IS_COLD = "SELECT 1 FROM session_transcript_cold_archives WHERE session_id = ?"


class OpenClawReader(DatabaseReader):
    SESSIONS = """
        SELECT session_id, count(*), max(created_at), total(created_at % 1000000) FROM (
            SELECT session_id, created_at FROM transcript_events
            UNION ALL SELECT session_id, archived_at FROM session_transcript_cold_archives
        ) GROUP BY 1
    """

    @staticmethod
    def databases() -> list[Path]:
        homes = folders_in("OPENCLAW_STATE_DIR") or [expand("~/.openclaw")]
        return [path for home in homes for path in sorted(home.glob("agents/*/agent/openclaw-agent.sqlite"))]

    def changed_calls(self, database: Path, session: str) -> Iterator[LoggedCall]:
        if query(database, _IS_COLD, session):
            raise OSError("It is in cold storage, which is not read")
        lines = PiReader()
        for plain, compressed in query(database, _EVENTS, session):
            event = plain or b"".join(decompressed(io.BytesIO(compressed)))
            yield from filter(_is_a_models, lines.read(event.replace(b"\n", b" ")))
        self.folder, self.malformed, self.lost = lines.folder, lines.malformed, lines.lost


def _is_a_models(call: LoggedCall) -> bool:
    """OpenClaw writes down what it has itself sent to a chat as one more answer, and names itself as the provider."""
    return not (call.activity == CONVERSATION and call.terms and call.terms.provider == "openclaw")
