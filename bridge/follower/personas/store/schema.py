"""The stored format. A released step is never edited or renamed: a change is a new step."""

from sqlite_utils import Database, Migrations

migrations = Migrations("personas")


@migrations()
def create_tables(db: Database) -> None:
    db.executescript("""
        CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);

        CREATE TABLE events (  -- Only ever appended to. A message's newest event holds its canonical state.
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            message_id INTEGER NOT NULL,
            kind TEXT NOT NULL,
            at REAL NOT NULL,
            media TEXT,
            said BLOB NOT NULL
        );
        CREATE INDEX events_of_message ON events (message_id);
        CREATE INDEX events_by_age ON events (at);
        CREATE INDEX events_with_media ON events (media) WHERE media IS NOT NULL;
        CREATE TABLE aliases (number INTEGER PRIMARY KEY, user_id INTEGER NOT NULL UNIQUE);

        CREATE TABLE claims (  -- Each message that was routed, whoever it was for. Members' limits count these.
            message_id INTEGER NOT NULL,
            persona TEXT NOT NULL,
            verdict TEXT NOT NULL,
            member INTEGER NOT NULL,
            at INTEGER NOT NULL,
            UNIQUE (message_id, persona, verdict)
        );
        CREATE INDEX claims_of_member ON claims (member, verdict, at);
        CREATE TABLE obligations (
            persona TEXT NOT NULL,
            message_id INTEGER NOT NULL,
            topic INTEGER,
            at INTEGER NOT NULL,
            attempts INTEGER NOT NULL DEFAULT 0,  -- Turns in which the model saw it, or may have, and sent nothing.
            UNIQUE (persona, message_id)
        );
        CREATE TABLE commands (
            message_id INTEGER PRIMARY KEY, member INTEGER NOT NULL, at INTEGER NOT NULL, text TEXT NOT NULL
        );
        CREATE INDEX commands_of_member ON commands (member, at);

        CREATE TABLE contexts (
            persona TEXT PRIMARY KEY,
            is_active INTEGER NOT NULL DEFAULT 1,  -- Whether the config still has it.
            epoch INTEGER NOT NULL DEFAULT 0,
            fingerprint TEXT NOT NULL DEFAULT '',
            system TEXT NOT NULL DEFAULT '',
            summary TEXT NOT NULL DEFAULT '',
            cursor INTEGER NOT NULL DEFAULT 0,
            scale REAL NOT NULL DEFAULT 1,  -- The provider's tokens for each one that we estimate.
            window INTEGER NOT NULL DEFAULT 0,
            intent BLOB  -- Set during a send.
        );
        CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            persona TEXT NOT NULL,
            at REAL NOT NULL,
            is_retired INTEGER NOT NULL DEFAULT 0,
            entry TEXT NOT NULL
        );
        CREATE INDEX live_entries ON entries (persona) WHERE NOT is_retired;

        CREATE TABLE media (
            number INTEGER PRIMARY KEY AUTOINCREMENT,  -- A sticker's short id.
            unique_id TEXT NOT NULL UNIQUE,
            emoji TEXT NOT NULL,
            description TEXT NOT NULL DEFAULT '',
            frames INTEGER NOT NULL DEFAULT 0,  -- How many prepared files are on disk.
            is_unusable INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX prepared_media ON media (number) WHERE frames;
        CREATE TABLE file_ids (
            unique_id TEXT NOT NULL, bot_id INTEGER NOT NULL, file_id TEXT NOT NULL, PRIMARY KEY (unique_id, bot_id)
        ) WITHOUT ROWID;
        CREATE TABLE sticker_sets (
            bot_id INTEGER NOT NULL, name TEXT NOT NULL, stickers TEXT NOT NULL, PRIMARY KEY (bot_id, name)
        );

        CREATE TABLE runs (  -- A row for each call to a provider. It holds no text of any prompt.
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL,
            persona TEXT NOT NULL,
            at REAL NOT NULL,
            kind TEXT NOT NULL,
            outcome TEXT NOT NULL DEFAULT 'running',
            model TEXT NOT NULL,
            server TEXT NOT NULL,
            epoch INTEGER,
            trigger_id INTEGER,
            round INTEGER NOT NULL DEFAULT 0,
            input INTEGER,
            cached INTEGER,
            output INTEGER,
            cache_write INTEGER,
            cache_write_1h INTEGER,
            reasoning INTEGER,
            tier TEXT,
            estimated_input INTEGER,
            estimated_read INTEGER,
            cost REAL,
            is_cost_exact INTEGER NOT NULL DEFAULT 0,
            seconds REAL,
            send_seconds REAL,
            images INTEGER NOT NULL DEFAULT 0,
            shape TEXT,
            divergence TEXT,
            is_reported INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX runs_of_persona ON runs (persona, kind);
        CREATE INDEX unreported_runs ON runs (persona) WHERE NOT is_reported;
        CREATE TABLE activity (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, persona TEXT NOT NULL, text TEXT NOT NULL
        );
    """)
