"""The stored format. A released step is never edited or renamed: a change is a new step."""

import json

from sqlite_utils import Database, Migrations

from bridge.cards.commands import harmless_command, harmless_sentence, holds_command

migrations = Migrations("threadline")


@migrations()
def create_tables(db: Database) -> None:
    db.executescript("""
        CREATE TABLE bot (  -- One row.
            identity TEXT,  -- The answer to getMe.
            bot_ids TEXT NOT NULL DEFAULT '[]',
            threaded INTEGER NOT NULL DEFAULT 1,
            owner_id INTEGER,
            owner_name TEXT,
            last_owner_id INTEGER,  -- These two outlast unpairing.
            last_group_id INTEGER,
            group_id INTEGER,
            group_title TEXT,
            group_is_forum INTEGER NOT NULL DEFAULT 0,
            classic_seat INTEGER REFERENCES seats ON DELETE SET NULL,
            update_offset INTEGER,
            polled_at REAL,
            was_restored INTEGER NOT NULL DEFAULT 0
        );
        CREATE TABLE pairing (  -- At most one row.
            code_hash TEXT NOT NULL,
            room TEXT NOT NULL,
            expires_at REAL NOT NULL,
            wrong_guesses TEXT NOT NULL DEFAULT '[]'  -- A user id for each.
        );
        CREATE TABLE silences (chat_id INTEGER PRIMARY KEY, until REAL NOT NULL);

        CREATE TABLE seats (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE COLLATE NOCASE,
            room TEXT NOT NULL,
            last_update_id INTEGER NOT NULL DEFAULT 0,
            generations INTEGER NOT NULL DEFAULT 0,
            absence_noted INTEGER NOT NULL DEFAULT 0,
            thread_asked_at REAL,
            commands TEXT NOT NULL DEFAULT '[]',
            note TEXT NOT NULL DEFAULT '{}'  -- The follower's own, to find its place after a restart.
        );
        CREATE UNIQUE INDEX one_roaming_seat ON seats (room) WHERE room = 'whole-group';
        CREATE TABLE threads (
            chat_id INTEGER NOT NULL,
            thread_id INTEGER NOT NULL,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            title TEXT NOT NULL,
            is_current INTEGER NOT NULL DEFAULT 1,
            PRIMARY KEY (chat_id, thread_id)
        ) WITHOUT ROWID;
        CREATE UNIQUE INDEX current_threads ON threads (seat_id, chat_id) WHERE is_current;

        CREATE TABLE generations (
            id TEXT PRIMARY KEY,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            stock_key_id INTEGER,  -- Set when a standing key is used as it is, without attaching.
            pid INTEGER,
            claim TEXT,  -- The name of the attach call, so that a repeat of it is recognised.
            listens INTEGER NOT NULL,
            allowed_updates TEXT NOT NULL DEFAULT '[]',
            ended_because TEXT,
            ended_at REAL
        );
        CREATE INDEX open_generations ON generations (seat_id) WHERE ended_at IS NULL;
        CREATE TABLE keys (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            hash TEXT NOT NULL UNIQUE,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            kind TEXT NOT NULL,
            generation TEXT REFERENCES generations ON DELETE CASCADE,
            created_at REAL NOT NULL
        );
        CREATE INDEX keys_by_seat ON keys (seat_id);

        CREATE TABLE inbox (
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            update_id INTEGER NOT NULL,
            edit_of INTEGER,
            payload TEXT NOT NULL,
            PRIMARY KEY (seat_id, update_id)
        );
        CREATE INDEX waiting_edits ON inbox (seat_id, edit_of, update_id) WHERE edit_of IS NOT NULL;
        CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            update_id INTEGER NOT NULL,
            messages TEXT NOT NULL,
            state TEXT NOT NULL,
            shown_state TEXT,
            generation TEXT,
            changed_at REAL NOT NULL,
            UNIQUE (seat_id, update_id)
        );
        CREATE INDEX turns_by_state ON turns (seat_id, state);
        CREATE INDEX unshown_turns ON turns (seat_id) WHERE shown_state IS NOT state;
        CREATE TABLE questions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            asker TEXT NOT NULL,
            generation TEXT,
            key_id INTEGER,
            options TEXT NOT NULL,
            expires_at REAL,
            state TEXT NOT NULL,
            choice INTEGER,
            changed_at REAL NOT NULL
        );
        CREATE INDEX open_questions ON questions (id) WHERE state = 'open';
        CREATE TABLE offers (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            payload TEXT NOT NULL,
            created_at REAL NOT NULL
        );

        CREATE TABLE operations (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            kind TEXT NOT NULL,
            author TEXT NOT NULL,
            generation TEXT,
            key_id INTEGER,
            name TEXT,
            size INTEGER NOT NULL,
            state TEXT NOT NULL,
            halt TEXT,
            target TEXT,
            progress TEXT NOT NULL,
            repeats INTEGER NOT NULL,
            method TEXT NOT NULL,
            scope TEXT NOT NULL,
            created_at REAL NOT NULL
        );
        CREATE INDEX operations_by_seat ON operations (seat_id, state);
        CREATE INDEX waiting_questions ON operations (seat_id, state) WHERE kind = 'question';
        CREATE UNIQUE INDEX operations_by_name ON operations (name) WHERE name IS NOT NULL;
        CREATE TABLE parts (
            operation_id INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
            position INTEGER NOT NULL,
            call TEXT NOT NULL,
            PRIMARY KEY (operation_id, position)
        );
        CREATE TABLE results (name TEXT PRIMARY KEY, envelope TEXT NOT NULL, created_at REAL NOT NULL);
        CREATE TABLE cards (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            author TEXT NOT NULL,
            name TEXT NOT NULL,
            wanted TEXT NOT NULL,
            shown TEXT,
            chat_id INTEGER,
            thread_id INTEGER,
            message_id INTEGER,
            pinned_id INTEGER,
            shown_at REAL NOT NULL DEFAULT 0,
            UNIQUE (seat_id, author, name)
        );

        CREATE TABLE messages (
            chat_id INTEGER NOT NULL,
            message_id INTEGER NOT NULL,
            seat_id INTEGER NOT NULL,
            author TEXT NOT NULL,
            thread_id INTEGER,
            PRIMARY KEY (chat_id, message_id)
        ) WITHOUT ROWID;
        CREATE TABLE taps (id TEXT PRIMARY KEY, seat_id INTEGER NOT NULL, created_at REAL NOT NULL);
        CREATE TABLE files (
            seat_id INTEGER NOT NULL,
            file_id TEXT NOT NULL,
            author TEXT NOT NULL,
            PRIMARY KEY (seat_id, file_id, author)
        ) WITHOUT ROWID;
        CREATE TABLE downloads (
            alias TEXT PRIMARY KEY,
            seat_id INTEGER NOT NULL,
            file_path TEXT NOT NULL,
            created_at REAL NOT NULL
        );

        CREATE TABLE activities (
            seat_id INTEGER PRIMARY KEY REFERENCES seats ON DELETE CASCADE,
            steps INTEGER NOT NULL DEFAULT 1,
            is_hidden INTEGER NOT NULL DEFAULT 0,
            is_offline INTEGER NOT NULL DEFAULT 0,
            cursor TEXT,
            checkpoint BLOB
        );
        CREATE TABLE event_keys (
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            key TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            PRIMARY KEY (seat_id, key)
        ) WITHOUT ROWID;
        CREATE TABLE model_calls (  -- Outlives its follower's name. A null count or cost is unknown.
            id INTEGER PRIMARY KEY,
            seat_id INTEGER,
            follower TEXT,
            call_id TEXT,
            source TEXT,
            session TEXT,
            project TEXT,
            activity TEXT,
            model TEXT,
            at REAL,
            input INTEGER,
            cached INTEGER,
            cache_write INTEGER,
            cache_write_1h INTEGER,
            output INTEGER,
            reasoning INTEGER,
            tier TEXT,
            cost_usd REAL,
            is_exact INTEGER,
            bill BLOB  -- Kept until the call has a price.
        );
        CREATE INDEX model_calls_by_time ON model_calls (at);
        CREATE INDEX unpriced_calls ON model_calls (seat_id, at, model) WHERE bill IS NOT NULL;
        CREATE INDEX inexact_calls ON model_calls (seat_id, at, model) WHERE NOT is_exact;
        CREATE TABLE daily_spend (
            day TEXT NOT NULL,
            seat_id INTEGER NOT NULL,
            dollars REAL NOT NULL,
            inexact INTEGER NOT NULL,
            PRIMARY KEY (day, seat_id)
        ) WITHOUT ROWID;
        CREATE TABLE budget_settings (  -- Seat 0 stands for all followers together.
            seat_id INTEGER NOT NULL,
            setting TEXT NOT NULL,
            value REAL,
            configured REAL,
            PRIMARY KEY (seat_id, setting)
        );
        CREATE TABLE budget_periods (
            seat_id INTEGER NOT NULL,
            period TEXT NOT NULL,
            added REAL NOT NULL,
            warned_of REAL,
            reached REAL,
            PRIMARY KEY (seat_id, period)
        );
        CREATE TABLE budget_notices (name TEXT PRIMARY KEY);

        INSERT INTO bot DEFAULT VALUES;
        -- Seat 1 is the leader's own. No follower can have an empty name.
        INSERT INTO seats (id, name, room) VALUES (1, '', 'private');
    """)


@migrations()
def tie_answers_to_wording(db: Database) -> None:
    db.executescript("""
        ALTER TABLE questions ADD COLUMN wording TEXT;  -- A digest of the text and the options.
        ALTER TABLE questions ADD COLUMN is_collected INTEGER NOT NULL DEFAULT 0;  -- Its asker has had the verdict.
        UPDATE questions SET is_collected = 1 WHERE state != 'open';
    """)


@migrations()
def record_the_key_that_sent_a_message(db: Database) -> None:
    db.execute("ALTER TABLE messages ADD COLUMN key_id INTEGER")


@migrations()
def track_what_a_restore_cannot_know(db: Database) -> None:
    db.executescript("""
        -- From a restore until the follower's next poll: it may have seen later update ids than are on record.
        ALTER TABLE seats ADD COLUMN offset_is_unknown INTEGER NOT NULL DEFAULT 0;
        -- From a restore until it next claims or finishes a turn: it may be working on one that is not on record.
        ALTER TABLE seats ADD COLUMN turn_is_unknown INTEGER NOT NULL DEFAULT 0;
    """)


@migrations()
def cut_commands_on_cards(db: Database) -> None:
    """A tool's row held its whole command. A card that counts as online is drawn again when the leader starts."""
    acp_kinds = (
        "read",
        "edit",
        "delete",
        "move",
        "search",
        "execute",
        "think",
        "fetch",
        "switch_mode",
        "other",
        "tool",
    )
    for seat_id, stored in db.execute(
        "SELECT seat_id, checkpoint FROM activities WHERE checkpoint NOT NULL"
    ).fetchall():
        try:
            activity = json.loads(stored)
            rows = [row for group in activity["timeline"]["groups"] for row in group.get("rows", ()) if "tool" in row]
        except (ValueError, LookupError, TypeError):
            continue  # No card is drawn from one that cannot be read.
        for row in rows:
            if row["tool"] in acp_kinds:
                row["excerpt"] = harmless_command(row["excerpt"], starts_with_program=row["tool"] != "search")
            for field in ("tool", "excerpt"):
                row[field] = harmless_sentence(row[field]) if holds_command(row[field]) else row[field]
        if activity != json.loads(stored):
            sql = "UPDATE activities SET checkpoint = ?, is_offline = 0 WHERE seat_id = ?"
            db.execute(sql, (json.dumps(activity).encode(), seat_id))


@migrations()
def remember_chat_usage_and_card_options(db: Database) -> None:
    db.executescript("""
        CREATE TABLE chat_usage (chat_id INTEGER PRIMARY KEY, usage TEXT NOT NULL);
        ALTER TABLE cards ADD COLUMN wants_pin INTEGER NOT NULL DEFAULT 1;
        ALTER TABLE cards ADD COLUMN wants_repost INTEGER NOT NULL DEFAULT 0;
    """)


@migrations()
def hold_caps_to_a_second_source(db: Database) -> None:
    db.executescript("""
        CREATE TABLE unlogged (  -- What a second source adds to the log of one run of an agent, on one day.
            seat_id INTEGER NOT NULL,
            run TEXT NOT NULL,
            day TEXT NOT NULL,
            follower TEXT,
            source TEXT,
            session TEXT,
            project TEXT,
            dollars REAL NOT NULL DEFAULT 0,
            problem TEXT NOT NULL DEFAULT '',  -- Why there may be more.
            unpriced_model TEXT,  -- Set while one of the source's calls waits for a price.
            noticed_on TEXT,
            PRIMARY KEY (seat_id, run, day)
        );
        CREATE INDEX unlogged_by_day ON unlogged (day);
        ALTER TABLE daily_spend ADD COLUMN noticed_on TEXT;  -- When its day was first seen to lie ahead.
        CREATE INDEX daily_spend_by_seat ON daily_spend (seat_id, day);
        CREATE VIEW spend_by_day AS
            SELECT day, seat_id, dollars, inexact, 0 AS unbacked FROM daily_spend
            UNION ALL SELECT day, seat_id, dollars, 0, problem != '' FROM unlogged WHERE dollars != 0 OR problem != '';
        CREATE VIEW awaited_prices AS  -- None would help a call that gave no counts, such as one that timed out.
            SELECT seat_id, model, date(at, 'unixepoch', 'localtime') AS day FROM model_calls
                WHERE bill IS NOT NULL AND (input > 0 OR output > 0)
            UNION ALL SELECT seat_id, nullif(unpriced_model, ''), day FROM unlogged WHERE unpriced_model IS NOT NULL;
        ALTER TABLE model_calls ADD COLUMN dated REAL;  -- The reporter's own time for it, where that lay ahead.
        CREATE INDEX calls_dated_ahead ON model_calls (dated) WHERE dated IS NOT NULL;

        CREATE TABLE known_limits (  -- The caps, exemptions and own prices, as the owner last knew them.
            seat_id INTEGER NOT NULL,
            setting TEXT NOT NULL,
            value REAL NOT NULL,
            PRIMARY KEY (seat_id, setting)
        );
        CREATE TABLE missing_prices (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            model TEXT NOT NULL,
            is_waived INTEGER NOT NULL DEFAULT 0,
            UNIQUE (seat_id, model)
        );
        CREATE TABLE removed_seats (id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE);
        INSERT INTO removed_seats SELECT seat_id, max(follower) FROM model_calls
            WHERE seat_id NOT IN (SELECT id FROM seats) AND follower IS NOT NULL GROUP BY seat_id;
    """)


@migrations()
def keep_what_a_question_shows(db: Database) -> None:
    db.executescript("""
        ALTER TABLE questions ADD COLUMN is_optional INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE questions ADD COLUMN parts TEXT NOT NULL DEFAULT '[]';  -- The calls that show it, while it is open.
        ALTER TABLE questions ADD COLUMN is_posting INTEGER NOT NULL DEFAULT 0;
        UPDATE questions SET is_posting = 1 WHERE state = 'open';
        CREATE INDEX posting_questions ON questions (id) WHERE is_posting;
        ALTER TABLE questions ADD COLUMN messages TEXT NOT NULL DEFAULT '[]';
        ALTER TABLE questions ADD COLUMN outcome TEXT NOT NULL DEFAULT '';
        ALTER TABLE questions ADD COLUMN own_id TEXT NOT NULL DEFAULT '';  -- What its asker calls it.
        ALTER TABLE questions ADD COLUMN summary TEXT;
        ALTER TABLE questions ADD COLUMN toggles INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE questions ADD COLUMN picked TEXT NOT NULL DEFAULT '[]';
        ALTER TABLE questions ADD COLUMN typed_answer TEXT;
    """)


@migrations()
def remember_app_topics_and_copies(db: Database) -> None:
    db.executescript("""
        CREATE TABLE app_topics (
            chat_id INTEGER NOT NULL,
            thread_id INTEGER NOT NULL,
            opened_at REAL NOT NULL,
            last_message TEXT,
            clear_at REAL,
            PRIMARY KEY (chat_id, thread_id)
        );
        ALTER TABLE messages ADD COLUMN copy_id INTEGER;
    """)


@migrations()
def give_task_cards_a_brief_form(db: Database) -> None:
    db.executescript("""
        ALTER TABLE activities ADD COLUMN is_brief INTEGER;  -- NULL until the owner chooses a form.
        UPDATE activities SET is_brief = 0 WHERE steps > 1;
        ALTER TABLE activities ADD COLUMN held_by TEXT NOT NULL DEFAULT '';
        ALTER TABLE activities ADD COLUMN state TEXT NOT NULL DEFAULT '';  -- As its agent last reported it.
        ALTER TABLE activities ADD COLUMN stale_at REAL;  -- When time alone makes its card wrong.
    """)


@migrations()
def tell_progress_from_other_cards(db: Database) -> None:
    db.execute("ALTER TABLE cards ADD COLUMN kind TEXT NOT NULL DEFAULT 'card'")


@migrations()
def keep_prompts_until_shown(db: Database) -> None:
    db.execute("""
        CREATE TABLE unshown_prompts (
            name TEXT NOT NULL PRIMARY KEY,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            text TEXT NOT NULL,
            shown_by TEXT NOT NULL
        )
    """)


@migrations()
def record_launchers_and_their_agents(db: Database) -> None:
    db.executescript("""
        CREATE TABLE launchers (
            name TEXT PRIMARY KEY COLLATE NOCASE,  -- Empty for the one on this machine.
            key_hash TEXT UNIQUE,
            key_created_at REAL,
            catalog TEXT NOT NULL DEFAULT '{}'
        );
        CREATE TABLE agents (
            seat_id INTEGER PRIMARY KEY REFERENCES seats ON DELETE CASCADE,
            launcher TEXT NOT NULL,
            agent TEXT NOT NULL,
            project TEXT NOT NULL,
            branch TEXT NOT NULL,
            goal TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0,
            phase TEXT NOT NULL,
            has_started INTEGER NOT NULL,
            losses TEXT NOT NULL DEFAULT '',
            agreed_losses TEXT NOT NULL DEFAULT '',
            last_words TEXT
        );
    """)


@migrations()
def map_stand_in_ids(db: Database) -> None:
    db.executescript("""
        CREATE TABLE stand_ins (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            chat_id INTEGER NOT NULL,
            message_id INTEGER,  -- NULL until it has been sent.
            file_id TEXT
        );
        CREATE INDEX stand_ins_by_message ON stand_ins (seat_id, chat_id, message_id);
        CREATE INDEX waiting_edits_by_age ON operations (created_at) WHERE kind = 'edit';
        CREATE INDEX taps_by_seat ON taps (seat_id, created_at);
    """)


@migrations()
def keep_schedules(db: Database) -> None:
    db.executescript("""
        CREATE TABLE schedules (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            identity TEXT NOT NULL UNIQUE DEFAULT (hex(randomblob(8))),  -- Unlike its id, this outlasts a restore.
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            text TEXT NOT NULL,
            title TEXT NOT NULL,
            seconds INTEGER,
            cron TEXT,
            zone TEXT,
            due_at REAL NOT NULL,
            planned_at REAL NOT NULL,
            last_due_at REAL,
            last_prompt TEXT,
            skipped INTEGER NOT NULL DEFAULT 0,
            unanswered_since REAL,
            is_paused INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX schedules_by_seat ON schedules (seat_id);
        CREATE INDEX due_schedules ON schedules (due_at);
        CREATE INDEX schedules_by_planning ON schedules (planned_at);
    """)


@migrations()
def keep_commands_by_scope_and_hide_threads(db: Database) -> None:
    db.executescript("""
        ALTER TABLE seats ADD COLUMN command_lists TEXT NOT NULL DEFAULT '{}';  -- `commands` is the one in effect.
        UPDATE seats SET command_lists = json_object('default/', json(commands)) WHERE commands != '[]';
        ALTER TABLE keys ADD COLUMN hides_threads INTEGER NOT NULL DEFAULT 0;
    """)


@migrations()
def give_agents_ids_of_their_own(db: Database) -> None:
    """A restore may give a seat another id, while its launcher knows the running process by the old one."""
    db.executescript("""
        ALTER TABLE agents ADD COLUMN record_id INTEGER NOT NULL DEFAULT 0;
        UPDATE agents SET record_id = seat_id;
    """)


@migrations()
def record_polls_and_programs_settings(db: Database) -> None:
    db.executescript("""
        CREATE TABLE polls (
            id TEXT NOT NULL PRIMARY KEY,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            chat_id INTEGER NOT NULL,
            message_id INTEGER NOT NULL
        );
        CREATE TABLE program_settings (
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            name TEXT NOT NULL,
            variant TEXT NOT NULL,  -- The language or the kind of chat that it is for. Empty for the default.
            value TEXT NOT NULL,
            PRIMARY KEY (seat_id, name, variant)
        );
    """)


@migrations()
def mark_generations_of_stock_bots(db: Database) -> None:
    db.executescript("""
        ALTER TABLE generations ADD COLUMN is_stock INTEGER NOT NULL DEFAULT 0;
        UPDATE generations SET is_stock = stock_key_id IS NOT NULL;
    """)
