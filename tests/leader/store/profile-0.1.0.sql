-- A profile's database in format 1, dumped while the leader of commit ed0c40b (0.1.0) was using it.
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'threadline','create_tables','2027-01-04 12:55:28.929871+00:00');
CREATE TABLE activities (
            seat_id INTEGER PRIMARY KEY REFERENCES seats ON DELETE CASCADE,
            steps INTEGER NOT NULL DEFAULT 1,
            is_hidden INTEGER NOT NULL DEFAULT 0,
            is_offline INTEGER NOT NULL DEFAULT 0,
            cursor TEXT,
            checkpoint BLOB
        );
INSERT INTO "activities" VALUES(2,1,0,0,'c',X'7B2273657373696F6E223A7B2273657269616C223A312C226E756D626572223A6E756C6C2C2269735F6B6E6F776E223A747275652C226177616974735F63616C6C73223A66616C73652C226D61696E223A7B2263616C6C73223A322C22696E707574223A313030313030302C22636163686564223A302C226F7574707574223A3530303031307D2C2268656C70657273223A7B2263616C6C73223A302C22696E707574223A302C22636163686564223A302C226F7574707574223A307D2C226D697373696E67223A302C226861735F676170223A66616C73652C226861735F6C617374696E675F676170223A66616C73652C226F776564223A5B5D2C2270726570616964223A5B5D2C227370656E64223A7B22746F74616C223A322E302C226672657368223A6E756C6C2C227772697474656E223A6E756C6C2C2272656164223A302E302C226F7574707574223A312E302C22756E707269636564223A312C2269735F666C6F6F72223A66616C73652C2269735F73706C69745F6B6E6F776E223A66616C73652C226861735F7265717565737465645F74696572223A66616C73652C226861735F737461746564223A66616C73657D2C22636F6E74657874223A313030307D2C2274696D656C696E65223A7B2267726F757073223A5B7B2263616C6C5F6964223A6E756C6C2C226174223A313739393036373332392E313837363834382C22726F7773223A5B7B2265786365727074223A226D7973716C202D705345435245542073686F70222C22746F6F6C223A2265786563757465222C22726566223A227431222C22737461747573223A2272756E6E696E67227D5D7D5D2C22726F776C657373223A5B7B2263616C6C5F6964223A226331222C2263616C6C223A7B2274797065223A2263616C6C222C226D6F64656C223A22736D616C6C222C22696E707574223A313030303030302C22636163686564223A302C226F7574707574223A3530303030302C226964223A226331227D2C22636F7374223A7B226F7574707574223A312E302C226D6973736564223A312E302C2272656164223A302E307D7D2C7B2263616C6C5F6964223A226332222C2263616C6C223A7B2274797065223A2263616C6C222C226D6F64656C223A22756E6C6973746564222C22696E707574223A313030302C22636163686564223A302C226F7574707574223A31302C226964223A226332227D2C22636F6E746578745F6368616E6765223A2D3939393030307D5D2C226C6173745F726F775F6174223A313739393036373332392E313837363834382C226C6173745F696E707574223A313030302C227374617465223A22222C2273746174655F6174223A302E302C2269646C65223A6E756C6C2C2269646C655F73696E6365223A6E756C6C2C2269735F69646C655F6B6E6F776E223A747275657D2C226167656E74223A7B2274797065223A226167656E74227D2C226A6F6273223A7B2274797065223A226A6F6273227D2C226E6F7465223A22222C226C6173745F6D6F64656C223A22756E6C6973746564222C2277696E646F77223A6E756C6C2C226D6973735F627564676574223A6E756C6C2C22757064617465645F6174223A313739393036373332392E313837363834387D');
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
INSERT INTO "bot" VALUES('{"id": 7000000001, "is_bot": true, "first_name": "Sandbox", "username": "sandbox_bot", "can_join_groups": true, "can_read_all_group_messages": true, "supports_inline_queries": false, "has_topics_enabled": true, "allows_users_to_create_topics": true}','["7000000001"]',1,7000000002,'Owner',7000000002,NULL,NULL,NULL,0,2,581419917,1.79906733284763693811e+09,0);
CREATE TABLE budget_notices (name TEXT PRIMARY KEY);
INSERT INTO "budget_notices" VALUES('unpriced 2 2027-01-04 small');
INSERT INTO "budget_notices" VALUES('unpriced 2 2027-01-04 unlisted');
CREATE TABLE budget_periods (
            seat_id INTEGER NOT NULL,
            period TEXT NOT NULL,
            added REAL NOT NULL,
            warned_of REAL,
            reached REAL,
            PRIMARY KEY (seat_id, period)
        );
INSERT INTO "budget_periods" VALUES(2,'2027-01-04',2.0,NULL,NULL);
INSERT INTO "budget_periods" VALUES(0,'2027-01',0.0,NULL,NULL);
CREATE TABLE budget_settings (  -- Seat 0 stands for all followers together.
            seat_id INTEGER NOT NULL,
            setting TEXT NOT NULL,
            value REAL,
            configured REAL,
            PRIMARY KEY (seat_id, setting)
        );
INSERT INTO "budget_settings" VALUES(2,'daily',5.0,NULL);
INSERT INTO "budget_settings" VALUES(0,'monthly',50.0,NULL);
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
INSERT INTO "cards" VALUES(1,2,'leader','task','{"text": "\ud83d\udccb <b>ACTIVITIES</b>\n\u2500\u2500\u2500\u2500 12:55:29 U+0 \u2500\u2500\u2500\u2500\n\u2022 execute: mysql -pSECRET shop (0ms, running)\n\n\ud83d\udcca <b>SESSION</b>\n<b>Agent</b> \u00b7 unlisted\n<b>Context</b> \u00b7 ctx 1.0k \u00b7 tokens 1.0M \u00b7 out 500.0k\n<b>Cache</b> \u00b7 cache 0.0% \u00b7 miss 1.0M \u00b7 calls 2\n<b>Cost</b> \u00b7 total \u2265$2.00 \u00b7 in ? \u00b7 write ? \u00b7 read $0+ \u00b7 out $1.00+ \u00b7 partial\n\n\ud83d\udd52 Updated 12:55:29 U+0\n<i>Costs are list-price estimates, not a bill.</i>\n<i>/taskcard off hides this card. /taskcard 1-10 sets how many steps it shows (now 1).</i>", "parse_mode": "HTML", "link_preview_options": {"is_disabled": true}}','{"text": "\ud83d\udccb <b>ACTIVITIES</b>\n\u2500\u2500\u2500\u2500 12:55:29 U+0 \u2500\u2500\u2500\u2500\n\u2022 execute: mysql -pSECRET shop (0ms, running)\n\n\ud83d\udcca <b>SESSION</b>\n<b>Agent</b> \u00b7 unlisted\n<b>Context</b> \u00b7 ctx 1.0k \u00b7 tokens 1.0M \u00b7 out 500.0k\n<b>Cache</b> \u00b7 cache 0.0% \u00b7 miss 1.0M \u00b7 calls 2\n<b>Cost</b> \u00b7 total \u2265$2.00 \u00b7 in ? \u00b7 write ? \u00b7 read $0+ \u00b7 out $1.00+ \u00b7 partial\n\n\ud83d\udd52 Updated 12:55:29 U+0\n<i>Costs are list-price estimates, not a bill.</i>\n<i>/taskcard off hides this card. /taskcard 1-10 sets how many steps it shows (now 1).</i>", "parse_mode": "HTML", "link_preview_options": {"is_disabled": true}}',7000000002,700002,8,8,1.79906732943259191513e+09);
INSERT INTO "cards" VALUES(3,2,'follower','build','{"text": "Step 3", "link_preview_options": {"is_disabled": true}}','{"text": "Step 3", "link_preview_options": {"is_disabled": true}}',7000000002,700002,20,20,1.79906732957283902168e+09);
INSERT INTO "cards" VALUES(4,1,'leader','overview','{"text": "\ud83e\uddf5 <b>FOLLOWERS</b>\n\u270b <b>shop</b> \u00b7 waiting for you \u00b7 \u2265$2.00\n\ud83d\udca4 <b>echo</b> \u00b7 away\n\n<b>Today</b> \u00b7 \u2265$2.00 <i>(list-price estimate, not a bill)</i>", "parse_mode": "HTML", "link_preview_options": {"is_disabled": true}}','{"text": "\ud83e\uddf5 <b>FOLLOWERS</b>\n\u270b <b>shop</b> \u00b7 waiting for you \u00b7 \u2265$2.00\n\ud83d\udca4 <b>echo</b> \u00b7 away\n\n<b>Today</b> \u00b7 \u2265$2.00 <i>(list-price estimate, not a bill)</i>", "parse_mode": "HTML", "link_preview_options": {"is_disabled": true}}',7000000002,700001,23,23,1.79906733234117889403e+09);
CREATE TABLE daily_spend (
            day TEXT NOT NULL,
            seat_id INTEGER NOT NULL,
            dollars REAL NOT NULL,
            inexact INTEGER NOT NULL,
            PRIMARY KEY (day, seat_id)
        ) WITHOUT ROWID;
INSERT INTO "daily_spend" VALUES('2027-01-04',2,2.0,1);
CREATE TABLE downloads (
            alias TEXT PRIMARY KEY,
            seat_id INTEGER NOT NULL,
            file_path TEXT NOT NULL,
            created_at REAL NOT NULL
        );
CREATE TABLE event_keys (
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            key TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            PRIMARY KEY (seat_id, key)
        ) WITHOUT ROWID;
INSERT INTO "event_keys" VALUES(2,'call:c1',1799067329);
INSERT INTO "event_keys" VALUES(2,'call:c2',1799067329);
CREATE TABLE files (
            seat_id INTEGER NOT NULL,
            file_id TEXT NOT NULL,
            author TEXT NOT NULL,
            PRIMARY KEY (seat_id, file_id, author)
        ) WITHOUT ROWID;
INSERT INTO "files" VALUES(3,'9a4586f7d9967d88fe89f29de2a2c62e','user');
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
INSERT INTO "generations" VALUES('1-6446be5f',2,NULL,10703,'8e49be8d70172b1c04689f64',1,'[]',NULL,NULL);
CREATE TABLE inbox (
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            update_id INTEGER NOT NULL,
            edit_of INTEGER,
            payload TEXT NOT NULL,
            PRIMARY KEY (seat_id, update_id)
        );
INSERT INTO "inbox" VALUES(3,1,NULL,'{"update_id": 1, "message": {"message_id": 16, "from": {"id": 7000000002, "is_bot": false, "first_name": "Owner", "language_code": "en"}, "chat": {"id": 7000000002, "type": "private", "first_name": "Owner"}, "date": 1799067329, "message_thread_id": 700003, "is_topic_message": true, "text": "unread"}}');
INSERT INTO "inbox" VALUES(3,2,NULL,'{"update_id": 2, "message": {"message_id": 17, "from": {"id": 7000000002, "is_bot": false, "first_name": "Owner", "language_code": "en"}, "chat": {"id": 7000000002, "type": "private", "first_name": "Owner"}, "date": 1799067329, "message_thread_id": 700003, "is_topic_message": true, "document": {"file_id": "9a4586f7d9967d88fe89f29de2a2c62e", "file_unique_id": "9a4586f7d996", "file_size": 1, "file_name": "a.txt", "mime_type": "text/plain"}}}');
CREATE TABLE keys (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            hash TEXT NOT NULL UNIQUE,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            kind TEXT NOT NULL,
            generation TEXT REFERENCES generations ON DELETE CASCADE,
            created_at REAL NOT NULL
        );
INSERT INTO "keys" VALUES(1,'af3d79a616aa39b0219d6b8e0098cd51590b1e63d85532128d672c9734d914a0',2,'attachment','1-6446be5f',1.79906732902428913118e+09);
INSERT INTO "keys" VALUES(2,'f7f17141c028cc97e5a2cb8c399897879bc51a3669cc4754e020a813263c046c',3,'standing',NULL,1.79906732908530092238e+09);
CREATE TABLE messages (
            chat_id INTEGER NOT NULL,
            message_id INTEGER NOT NULL,
            seat_id INTEGER NOT NULL,
            author TEXT NOT NULL,
            thread_id INTEGER,
            PRIMARY KEY (chat_id, message_id)
        ) WITHOUT ROWID;
INSERT INTO "messages" VALUES(7000000002,3,1,'leader',700001);
INSERT INTO "messages" VALUES(7000000002,6,2,'user',700002);
INSERT INTO "messages" VALUES(7000000002,7,2,'leader',700002);
INSERT INTO "messages" VALUES(7000000002,8,2,'leader',700002);
INSERT INTO "messages" VALUES(7000000002,9,2,'user',700002);
INSERT INTO "messages" VALUES(7000000002,10,2,'leader',700002);
INSERT INTO "messages" VALUES(7000000002,11,2,'user',700002);
INSERT INTO "messages" VALUES(7000000002,13,2,'follower',700002);
INSERT INTO "messages" VALUES(7000000002,14,2,'leader',700002);
INSERT INTO "messages" VALUES(7000000002,15,2,'leader',700002);
INSERT INTO "messages" VALUES(7000000002,16,3,'user',700003);
INSERT INTO "messages" VALUES(7000000002,17,3,'user',700003);
INSERT INTO "messages" VALUES(7000000002,19,1,'leader',700001);
INSERT INTO "messages" VALUES(7000000002,20,2,'follower',700002);
INSERT INTO "messages" VALUES(7000000002,22,3,'leader',700003);
INSERT INTO "messages" VALUES(7000000002,23,1,'leader',700001);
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
INSERT INTO "model_calls" VALUES(1,2,'shop','c1','claude','s1','/srv/shop',NULL,'small',1.79906732918768477442e+09,1000000,0,NULL,NULL,500000,NULL,NULL,2.0,1,NULL);
INSERT INTO "model_calls" VALUES(2,2,'shop','c2','claude','s1','/srv/shop',NULL,'unlisted',1.79906732918768477442e+09,1000,0,NULL,NULL,10,NULL,NULL,NULL,0,X'7B2263616C6C223A7B2274797065223A2263616C6C222C226D6F64656C223A22756E6C6973746564222C22696E707574223A313030302C22636163686564223A302C226F7574707574223A31302C226964223A226332227D2C226174223A313739393036373332392E313837363834382C2273657373696F6E223A312C22636F7374223A6E756C6C7D');
CREATE TABLE offers (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            payload TEXT NOT NULL,
            created_at REAL NOT NULL
        );
INSERT INTO "offers" VALUES(2,'route','{"thread_id": null, "messages": [{"message_id": 18, "from": {"id": 7000000002, "is_bot": false, "first_name": "Owner", "language_code": "en"}, "chat": {"id": 7000000002, "type": "private", "first_name": "Owner"}, "date": 1799067329, "text": "for whom"}]}',1.79906732950524806975e+09);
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
INSERT INTO "operations" VALUES(13,2,'post','follower','1-6446be5f',1,'2/follower/1-6446be5f/46d3d20c084f3171fff23344/1',109,'queued',NULL,'{"chat_id":7000000002,"thread_id":700002}','{"parts":1,"message_ids":[],"position":0,"in_doubt":[]}',0,'sendPost','instance',1.79906733357410860058e+09);
CREATE TABLE pairing (  -- At most one row.
            code_hash TEXT NOT NULL,
            room TEXT NOT NULL,
            expires_at REAL NOT NULL,
            wrong_guesses TEXT NOT NULL DEFAULT '[]'  -- A user id for each.
        );
INSERT INTO "pairing" VALUES('8b905820670fa44f9782c86113c70503985f6db85ebdb8bafa2886f74f81da83','private',0.0,'[]');
CREATE TABLE parts (
            operation_id INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
            position INTEGER NOT NULL,
            call TEXT NOT NULL,
            PRIMARY KEY (operation_id, position)
        );
INSERT INTO "parts" VALUES(13,0,'{"method":"sendMessage","params":{"text":"waiting","link_preview_options":{"is_disabled":true}},"uploads":{}}');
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
INSERT INTO "questions" VALUES(1,'2/follower/1-6446be5f/deploy/1',2,'follower','1-6446be5f',1,'["Yes", "No"]',NULL,'answered',0,1.79906732946034145356e+09);
INSERT INTO "questions" VALUES(2,'2/follower/1-6446be5f/migrate/1',2,'follower','1-6446be5f',1,'["Yes", "No"]',NULL,'open',NULL,1.79906732947679281241e+09);
CREATE TABLE results (name TEXT PRIMARY KEY, envelope TEXT NOT NULL, created_at REAL NOT NULL);
INSERT INTO "results" VALUES('2/follower/1-6446be5f/a5ba21eb1f79c0c4efdb86fe/1','{"ok": true, "result": null}',1.7990673291881697178e+09);
INSERT INTO "results" VALUES('question 1','{"ok": true, "result": {"delivered": true, "handle": {"target": {"chat_id": 7000000002, "thread_id": 700002}, "message_ids": [14], "generation": "leader"}}}',1.79906732943993759158e+09);
INSERT INTO "results" VALUES('question 2','{"ok": true, "result": {"delivered": true, "handle": {"target": {"chat_id": 7000000002, "thread_id": 700002}, "message_ids": [15], "generation": "leader"}}}',1.79906732949643898009e+09);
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
INSERT INTO "seats" VALUES(1,'','private',0,0,0,NULL,'[]','{}');
INSERT INTO "seats" VALUES(2,'shop','private',3,1,0,NULL,'[]','{"session": "s1"}');
INSERT INTO "seats" VALUES(3,'echo','private',2,0,1,NULL,'[]','{}');
CREATE TABLE silences (chat_id INTEGER PRIMARY KEY, until REAL NOT NULL);
CREATE TABLE taps (id TEXT PRIMARY KEY, seat_id INTEGER NOT NULL, created_at REAL NOT NULL);
CREATE TABLE threads (
            chat_id INTEGER NOT NULL,
            thread_id INTEGER NOT NULL,
            seat_id INTEGER NOT NULL REFERENCES seats ON DELETE CASCADE,
            title TEXT NOT NULL,
            is_current INTEGER NOT NULL DEFAULT 1,
            PRIMARY KEY (chat_id, thread_id)
        ) WITHOUT ROWID;
INSERT INTO "threads" VALUES(7000000002,700001,1,'Threadline',1);
INSERT INTO "threads" VALUES(7000000002,700002,2,'shop',1);
INSERT INTO "threads" VALUES(7000000002,700003,3,'echo',1);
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
INSERT INTO "turns" VALUES(1,2,1,'[{"message_id": 6, "from": {"id": 7000000002, "is_bot": false, "first_name": "Owner", "language_code": "en"}, "chat": {"id": 7000000002, "type": "private", "first_name": "Owner"}, "date": 1799067329, "message_thread_id": 700002, "is_topic_message": true, "text": "done"}]','done','done','1-6446be5f',1.79906732936493611333e+09);
INSERT INTO "turns" VALUES(2,2,2,'[{"message_id": 9, "from": {"id": 7000000002, "is_bot": false, "first_name": "Owner", "language_code": "en"}, "chat": {"id": 7000000002, "type": "private", "first_name": "Owner"}, "date": 1799067329, "message_thread_id": 700002, "is_topic_message": true, "text": "running"}]','running','running','1-6446be5f',1.79906732937702393531e+09);
INSERT INTO "turns" VALUES(3,2,3,'[{"message_id": 11, "from": {"id": 7000000002, "is_bot": false, "first_name": "Owner", "language_code": "en"}, "chat": {"id": 7000000002, "type": "private", "first_name": "Owner"}, "date": 1799067329, "message_thread_id": 700002, "is_topic_message": true, "text": "queued"}]','queued','queued',NULL,1.79906732932103705403e+09);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE UNIQUE INDEX one_roaming_seat ON seats (room) WHERE room = 'whole-group';
CREATE UNIQUE INDEX current_threads ON threads (seat_id, chat_id) WHERE is_current;
CREATE INDEX open_generations ON generations (seat_id) WHERE ended_at IS NULL;
CREATE INDEX keys_by_seat ON keys (seat_id);
CREATE INDEX waiting_edits ON inbox (seat_id, edit_of, update_id) WHERE edit_of IS NOT NULL;
CREATE INDEX turns_by_state ON turns (seat_id, state);
CREATE INDEX unshown_turns ON turns (seat_id) WHERE shown_state IS NOT state;
CREATE INDEX open_questions ON questions (id) WHERE state = 'open';
CREATE INDEX operations_by_seat ON operations (seat_id, state);
CREATE INDEX waiting_questions ON operations (seat_id, state) WHERE kind = 'question';
CREATE UNIQUE INDEX operations_by_name ON operations (name) WHERE name IS NOT NULL;
CREATE INDEX model_calls_by_time ON model_calls (at);
CREATE INDEX unpriced_calls ON model_calls (seat_id, at, model) WHERE bill IS NOT NULL;
CREATE INDEX inexact_calls ON model_calls (seat_id, at, model) WHERE NOT is_exact;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('seats',3);
INSERT INTO "sqlite_sequence" VALUES('operations',13);
INSERT INTO "sqlite_sequence" VALUES('keys',2);
INSERT INTO "sqlite_sequence" VALUES('cards',4);
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('questions',2);
INSERT INTO "sqlite_sequence" VALUES('offers',2);
COMMIT;
