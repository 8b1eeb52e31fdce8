-- From format 1 to format 2. Each part belongs to the module named above it.

-- store

-- The full-text indexes that still hold the words of deleted rows.
CREATE TABLE unpurged_indexes (
    name      TEXT PRIMARY KEY,
    since     INTEGER NOT NULL DEFAULT (unixepoch() * 1000),
    deletions INTEGER NOT NULL DEFAULT 1
) STRICT;

-- accounts

-- The admin who has begun to delete it.
ALTER TABLE users ADD COLUMN deleted_by TEXT;

-- Signed up, and neither approved nor turned down yet.
ALTER TABLE users ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0;
UPDATE users SET waiting = 1 WHERE NOT active
    AND id IN (SELECT user_id FROM audit WHERE action = 'signed_up')
    AND NOT EXISTS (SELECT 1 FROM audit WHERE action = 'login' AND user_id = users.id);

-- accounts: tokens

ALTER TABLE logins ADD COLUMN scope TEXT NOT NULL DEFAULT 'all';

-- branding

CREATE TABLE site_logo (
    only    INTEGER PRIMARY KEY CHECK (only = 1),
    version TEXT NOT NULL,
    side    INTEGER NOT NULL, -- in pixels
    png     BLOB NOT NULL
) STRICT;

-- providers

-- The public table of models, once an admin has fetched it.
CREATE TABLE known_models (name TEXT PRIMARY KEY, entry TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE known_models_source (
    only       INTEGER PRIMARY KEY CHECK (only = 1),
    url        TEXT NOT NULL,
    fetched_at INTEGER NOT NULL
) STRICT;

-- This was the size of a local model that was not loaded when it was added.
UPDATE models SET settings = json_set(settings, '$.context_from_server', json('true'))
WHERE settings ->> 'context_tokens' = 4096;

-- mcp

ALTER TABLE mcp_servers ADD COLUMN confirmed INTEGER NOT NULL DEFAULT 0; -- which of its tools only read
ALTER TABLE mcp_servers ADD COLUMN instructions TEXT NOT NULL DEFAULT ''; -- as pinned
ALTER TABLE mcp_servers ADD COLUMN listed_instructions TEXT NOT NULL DEFAULT '';
ALTER TABLE mcp_tools ADD COLUMN hint TEXT NOT NULL DEFAULT 'acts';
ALTER TABLE mcp_tools ADD COLUMN pin TEXT NOT NULL DEFAULT ''; -- new with its definition or address
UPDATE mcp_tools SET pin = lower(hex(randomblob(16)));

-- How a person's last try went, at a server to which each brings their own credentials.
CREATE TABLE mcp_attempts (
    server_id TEXT NOT NULL REFERENCES mcp_servers ON DELETE CASCADE,
    user_id   TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    revision  INTEGER NOT NULL,
    problem   TEXT,
    PRIMARY KEY (server_id, user_id)
) STRICT;

CREATE TABLE found_tools (
    chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    alias   TEXT NOT NULL,
    UNIQUE (chat_id, alias)
) STRICT;

DROP TRIGGER doom_data_of_server;
CREATE TRIGGER doom_data_of_server AFTER DELETE ON mcp_servers WHEN old.launch ->> 'kind' = 'stdio'
BEGIN INSERT INTO doomed_mcp_data (server_id, user_id) VALUES (old.id, NULL); END;
DROP TRIGGER doom_data_of_user;
CREATE TRIGGER doom_data_of_user AFTER DELETE ON users
BEGIN
    INSERT INTO doomed_mcp_data (server_id, user_id)
    SELECT id, old.id FROM mcp_servers WHERE launch ->> 'kind' = 'stdio';
END;

-- chats

-- Set while its rows are being erased, to what it was: 'saved' or 'temporary'.
ALTER TABLE chats ADD COLUMN deleted TEXT;
CREATE INDEX chats_deleted ON chats (user_id) WHERE deleted NOT NULL;

-- Set until the import that made it has stored its last message.
ALTER TABLE chats ADD COLUMN arriving INTEGER NOT NULL DEFAULT 0;

-- When it was last imported, shared or unpinned. Retention counts from here at the earliest.
ALTER TABLE chats ADD COLUMN renewed_at INTEGER NOT NULL DEFAULT 0;

-- The time up to which retention has been applied.
CREATE TABLE retention_clock (only INTEGER PRIMARY KEY CHECK (only = 1), at INTEGER NOT NULL) STRICT;

-- At a fork, the version that was on show when the person last left this branch.
ALTER TABLE messages ADD COLUMN shown_child INTEGER;

-- Words are now folded, and some databases of format 1 have no index of their beginnings.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts5 (
    owner, words, content = '', contentless_delete = 1, prefix = '3 4',
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* P* S* Co'"
);
-- A purge then goes on amid new rows, and no deletion starts a rewrite of its own.
INSERT INTO search (search, rank) VALUES ('usermerge', 2), ('deletemerge', 0);
CREATE TRIGGER purge_after_chat AFTER DELETE ON chats WHEN NOT old.temporary OR old.deleted = 'saved'
BEGIN
    INSERT INTO unpurged_indexes (name) VALUES ('search')
    ON CONFLICT DO UPDATE SET deletions = deletions + 1;
END;
INSERT INTO search (rowid, owner, words)
SELECT messages.id, user_id, separated(ifnull((
    SELECT group_concat(part ->> 'text', ' ' ORDER BY position) FROM parts
    WHERE message_id = messages.id AND part ->> 'type' = 'text'
), ''))
FROM messages JOIN chats ON chats.id = chat_id
WHERE NOT temporary AND call_id IS NULL AND status != 'running'
ORDER BY messages.id;
INSERT INTO search (rowid, owner, words)
SELECT (1 << 50) + number, user_id, separated(title) FROM chats WHERE NOT temporary ORDER BY number;

-- Long messages, until every stretch of theirs is in `long_search`.
CREATE TABLE unindexed_messages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- new with each text of the message
    message_id INTEGER NOT NULL UNIQUE REFERENCES messages ON DELETE CASCADE
) STRICT;

CREATE TABLE message_stretches (
    id         INTEGER PRIMARY KEY,
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE
) STRICT;
CREATE INDEX message_stretches_by_message ON message_stretches (message_id);

-- A row's id is its stretch's.
CREATE VIRTUAL TABLE long_search USING fts5 (
    owner, words, content = '', contentless_delete = 1,
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* P* S* Co'"
);
INSERT INTO long_search (long_search, rank) VALUES ('usermerge', 2), ('deletemerge', 0);
CREATE TRIGGER unindex_stretch AFTER DELETE ON message_stretches
BEGIN
    DELETE FROM long_search WHERE rowid = old.id;
    INSERT INTO unpurged_indexes (name) VALUES ('long_search')
    ON CONFLICT DO UPDATE SET deletions = deletions + 1;
END;

CREATE TABLE comparisons (
    chat_id   TEXT PRIMARY KEY REFERENCES chats (id) ON DELETE CASCADE,
    first_id  INTEGER NOT NULL,
    second_id INTEGER NOT NULL,
    model     TEXT NOT NULL, -- of the second reply
    set_aside INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What a model's provider has refused in a chat: an image, or a PDF by the same kind of id.
CREATE TABLE refused_images (
    chat_id  TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    model    TEXT NOT NULL,
    image_id TEXT NOT NULL,
    PRIMARY KEY (chat_id, model, image_id)
) STRICT, WITHOUT ROWID;

-- projects

DROP TRIGGER doom_project_bundle;
CREATE TRIGGER doom_project_bundle AFTER DELETE ON projects
BEGIN INSERT INTO doomed_bundles (id) VALUES (old.bundle_id); END;

-- A document's bytes, in rows that are quick to write and to erase.
CREATE TABLE project_chunks (
    document_id INTEGER NOT NULL REFERENCES project_documents ON DELETE CASCADE,
    position    INTEGER NOT NULL, -- from 0
    bytes       BLOB NOT NULL,
    UNIQUE (document_id, position)
) STRICT;
WITH RECURSIVE positions (position) AS (
    SELECT 0 UNION ALL SELECT position + 1 FROM positions
    WHERE (position + 1) << 20 < (SELECT max(size) FROM project_documents)
)
INSERT INTO project_chunks (document_id, position, bytes)
SELECT id, position, substr(contents, (position << 20) + 1, 1 << 20)
FROM project_documents CROSS JOIN positions WHERE position << 20 < size;

CREATE TABLE new_project_documents (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so it stands for one content
    project_id TEXT REFERENCES projects ON DELETE CASCADE, -- null while it is loose
    name       TEXT NOT NULL,
    size       INTEGER NOT NULL,
    parts      INTEGER NOT NULL,
    problem    TEXT,
    created_at INTEGER NOT NULL,
    UNIQUE (project_id, name)
) STRICT;
INSERT INTO new_project_documents (id, project_id, name, size, parts, problem, created_at)
SELECT id, project_id, name, size, parts, problem, created_at FROM project_documents;
DROP TABLE project_documents;
ALTER TABLE new_project_documents RENAME TO project_documents;

-- Documents that are being stored for a project, or erased from one.
CREATE TABLE loose_documents (
    document_id INTEGER PRIMARY KEY REFERENCES project_documents ON DELETE CASCADE,
    project_id  TEXT NOT NULL, -- no foreign key: the project may be gone
    erase_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX loose_documents_by_project ON loose_documents (project_id);

ALTER TABLE projects ADD COLUMN setup TEXT NOT NULL DEFAULT '{}';
ALTER TABLE projects ADD COLUMN everyone INTEGER NOT NULL DEFAULT 0; -- may view it
CREATE INDEX projects_of_everyone ON projects (id) WHERE everyone;

-- A person has the highest of their roles.
DROP VIEW project_roles;
CREATE VIEW project_roles AS
SELECT project_id, user_id, role FROM project_members WHERE user_id IS NOT NULL
UNION ALL
SELECT project_id, memberships.user_id, role FROM project_members JOIN memberships USING (group_id)
UNION ALL
SELECT projects.id, users.id, 'viewer' FROM projects CROSS JOIN users WHERE everyone;

ALTER TABLE project_passages ADD COLUMN page INTEGER; -- only in a PDF

-- Documents to read in the background: long scans, and those whose text came from the readers of
-- format 1, without pages or scans.
CREATE TABLE project_rereads (
    document_id INTEGER PRIMARY KEY REFERENCES project_documents ON DELETE CASCADE
) STRICT;
INSERT INTO project_rereads (document_id) SELECT id FROM project_documents;

-- How far a document has been embedded.
CREATE TABLE project_indexing (
    document_id INTEGER PRIMARY KEY REFERENCES project_documents ON DELETE CASCADE,
    model       TEXT NOT NULL,
    dimensions  INTEGER,
    done        INTEGER NOT NULL DEFAULT 0, -- passages
    failures    INTEGER NOT NULL DEFAULT 0,
    refused     INTEGER NOT NULL DEFAULT 0, -- so it goes in smaller pieces
    next_try    INTEGER NOT NULL DEFAULT 0, -- in seconds, as is the pause
    pause       INTEGER NOT NULL DEFAULT 0, -- after the next try that is paid for in vain
    problem     TEXT -- of the last try
) STRICT;

CREATE TABLE project_signs (
    document_id INTEGER NOT NULL REFERENCES project_indexing ON DELETE CASCADE,
    first_part  INTEGER NOT NULL,
    signs       BLOB NOT NULL,
    UNIQUE (document_id, first_part)
) STRICT;

CREATE TABLE project_vectors (
    passage_id  INTEGER PRIMARY KEY,
    document_id INTEGER NOT NULL REFERENCES project_indexing ON DELETE CASCADE,
    vectors     BLOB NOT NULL
) STRICT;
CREATE INDEX project_vectors_by_document ON project_vectors (document_id);

-- Words are now folded.
INSERT INTO project_search (project_search) VALUES ('delete-all');
INSERT INTO project_search (project_search, rank) VALUES ('usermerge', 2), ('deletemerge', 0);
INSERT INTO project_search (rowid, project, name, words)
SELECT project_passages.id, project_id, separated(name), separated(text)
FROM project_passages JOIN project_documents ON project_documents.id = document_id
ORDER BY project_passages.id;
CREATE TRIGGER purge_after_document AFTER DELETE ON project_documents
BEGIN
    INSERT INTO unpurged_indexes (name) VALUES ('project_search')
    ON CONFLICT DO UPDATE SET deletions = deletions + 1;
END;

-- skills

-- A skill's files, in rows that are quick to write and to erase. An empty file has one.
CREATE TABLE skill_chunks (
    bundle   TEXT NOT NULL, -- no skill has it while it is stored or erased
    path     TEXT NOT NULL,
    position INTEGER NOT NULL, -- from 0
    bytes    BLOB NOT NULL,
    UNIQUE (bundle, path, position)
) STRICT;
WITH RECURSIVE positions (position) AS (
    SELECT 0 UNION ALL SELECT position + 1 FROM positions
    WHERE (position + 1) << 20 < (SELECT max(length(contents)) FROM skill_files)
)
INSERT INTO skill_chunks (bundle, path, position, bytes)
SELECT bundle, path, position, ifnull(substr(contents, (position << 20) + 1, 1 << 20), x'')
FROM skill_files JOIN skills ON id = skill_id CROSS JOIN positions
WHERE position = 0 OR position << 20 < length(contents);
DROP TABLE skill_files;

-- schedules

CREATE TABLE schedules (
    id       TEXT PRIMARY KEY,
    user_id  TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    task     TEXT NOT NULL, -- JSON
    next_at  INTEGER, -- null while it is paused, and once it has no time left
    taken_at INTEGER NOT NULL DEFAULT 0, -- when a time last came; none before that comes again
    last_at  INTEGER, -- of the last run, or try at one
    chat_id  TEXT REFERENCES chats (id) ON DELETE SET NULL, -- of the last run
    problem  TEXT -- why the last try started no run
) STRICT;
CREATE INDEX schedules_by_user ON schedules (user_id);
CREATE INDEX schedules_by_chat ON schedules (chat_id);

-- tunnel

-- A command chooses the hosts that it names, so they are words of its chat.
CREATE INDEX connections_by_subject ON connections (subject);
CREATE TRIGGER erase_hosts_of_chat AFTER DELETE ON chats
BEGIN UPDATE connections SET host = '' WHERE subject = old.id; END;
UPDATE connections SET host = '' WHERE purpose = 'command' AND subject NOT IN (SELECT id FROM chats);

-- shares

CREATE TABLE shares (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    title      TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    contents   TEXT NOT NULL -- JSON: its last message, and the files and images that go with it
) STRICT;
CREATE INDEX shares_by_chat ON shares (chat_id);

CREATE TABLE share_readers (
    share_id TEXT NOT NULL REFERENCES shares (id) ON DELETE CASCADE,
    user_id  TEXT REFERENCES users ON DELETE CASCADE,
    group_id TEXT REFERENCES groups ON DELETE CASCADE,
    CHECK ((user_id IS NULL) != (group_id IS NULL)),
    UNIQUE (share_id, user_id),
    UNIQUE (group_id, share_id)
) STRICT;
CREATE INDEX share_readers_by_user ON share_readers (user_id);

CREATE VIEW share_access AS
SELECT share_id, user_id FROM share_readers WHERE user_id IS NOT NULL
UNION ALL
SELECT share_id, memberships.user_id FROM share_readers JOIN memberships USING (group_id);

-- memory

CREATE TABLE notes (
    id         TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    text       TEXT NOT NULL,
    by_model   INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX notes_by_user ON notes (user_id);

-- The model has seen words that its user did not type. Of an earlier chat, nobody knows.
ALTER TABLE chats ADD COLUMN read_untrusted INTEGER NOT NULL DEFAULT 1;

-- prompts

CREATE TABLE prompts (
    id      TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    name    TEXT NOT NULL COLLATE NOCASE,
    text    TEXT NOT NULL,
    UNIQUE (user_id, name)
) STRICT;

-- gateway

-- execd now counts a chat's packages with its workspace.
DROP TABLE chat_packages;

-- Each name or file that a chat, the site or an MCP server has asked the gateway for.
CREATE TABLE package_requests (
    id         INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    purpose    TEXT NOT NULL,
    subject    TEXT NOT NULL,
    user_id    TEXT NOT NULL,
    ecosystem  TEXT NOT NULL,
    name       TEXT NOT NULL,
    detail     TEXT NOT NULL, -- a file or a version; '' for the list of them
    outcome    TEXT NOT NULL,
    UNIQUE (subject, ecosystem, name, detail)
) STRICT;
CREATE TRIGGER erase_packages_of_chat AFTER DELETE ON chats
BEGIN DELETE FROM package_requests WHERE subject = old.id; END;

CREATE TABLE package_rations (
    chat_id   TEXT PRIMARY KEY REFERENCES chats (id) ON DELETE CASCADE,
    asked     INTEGER NOT NULL DEFAULT 0,
    unknown   INTEGER NOT NULL DEFAULT 0,
    overheard INTEGER NOT NULL DEFAULT 0 -- bytes
) STRICT, WITHOUT ROWID;

CREATE TABLE credentials (
    id           TEXT PRIMARY KEY,
    user_id      TEXT REFERENCES users ON DELETE CASCADE, -- null for the site's
    recipe       TEXT NOT NULL,
    hosts        TEXT NOT NULL,
    path         TEXT NOT NULL,
    header       TEXT NOT NULL,
    for_packages INTEGER NOT NULL,
    created_at   INTEGER NOT NULL,
    sealed       BLOB NOT NULL
) STRICT;
CREATE INDEX credentials_by_user ON credentials (user_id);

-- oversight

CREATE INDEX chat_reads_by_chat ON chat_reads (chat_id, at);

-- web

ALTER TABLE known_addresses ADD COLUMN searched INTEGER NOT NULL DEFAULT 0;

-- Format 1 took a paste for the person's own words, and not for private data.
CREATE TEMP TABLE chats_with_pastes AS
SELECT chat_id FROM messages JOIN parts ON message_id = messages.id
WHERE role = 'user' AND length(part ->> 'text') > 1000;
UPDATE chats SET read_private = 1 WHERE id IN chats_with_pastes;
UPDATE known_addresses SET typed = 0 WHERE typed AND chat_id IN chats_with_pastes;
DROP TABLE chats_with_pastes;

CREATE TABLE private_hosts_read (
    chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    host    TEXT NOT NULL,
    PRIMARY KEY (chat_id, host)
) STRICT, WITHOUT ROWID;

-- gate

ALTER TABLE permits ADD COLUMN outcome_unknown INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN covered INTEGER NOT NULL DEFAULT 0; -- by a later answer

-- Format 1 knew an MCP tool by its alias alone. What was asked or allowed before the server of that
-- name was added was meant for another: such a question is asked again, and such a grant is dropped.
UPDATE approvals SET question = json_set(question,
    '$.terms.pin', pin, '$.mcp', json_object('server', server.name, 'tool', tool.name))
FROM mcp_tools tool JOIN mcp_servers server ON server.id = server_id
WHERE NOT spent AND alias = question ->> 'tool' AND server.created_at <= approvals.created_at;

CREATE TABLE new_grants (
    id         TEXT PRIMARY KEY,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    tool       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    pin        TEXT NOT NULL, -- that of an MCP tool, or ''
    targets    TEXT NOT NULL, -- JSON; null for any use
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO new_grants (id, chat_id, tool, scope, pin, targets, created_at)
SELECT grants.id, chat_id, tool, scope, ifnull(pin, ''), 'null', grants.created_at
FROM grants LEFT JOIN mcp_tools ON alias = tool LEFT JOIN mcp_servers server ON server.id = server_id
WHERE instr(tool, '__') = 0 OR server.created_at <= grants.created_at
ORDER BY grants.created_at;
DROP TABLE grants;
ALTER TABLE new_grants RENAME TO grants;
CREATE INDEX grants_by_tool ON grants (chat_id, tool);

-- usage

-- Some databases of format 1 have this table keyed by the user first.
CREATE TABLE new_usage (
    user_id       TEXT NOT NULL, -- no foreign key: what was spent stays spent
    day           TEXT NOT NULL, -- YYYY-MM-DD, in UTC
    model         TEXT NOT NULL,
    calls         INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    dollars       REAL NOT NULL,
    PRIMARY KEY (day, user_id, model)
) STRICT, WITHOUT ROWID;
INSERT INTO new_usage (user_id, day, model, calls, input_tokens, cached_tokens, output_tokens, dollars)
SELECT user_id, day, model, calls, input_tokens, cached_tokens, output_tokens, dollars FROM usage;
DROP TABLE usage;
ALTER TABLE new_usage RENAME TO usage;
CREATE INDEX usage_by_user ON usage (user_id);

-- A row outlives its model, as one of model_audiences does.
CREATE TABLE model_caps (
    model      TEXT NOT NULL COLLATE NOCASE,
    period     TEXT NOT NULL,
    per_person TEXT NOT NULL,
    together   TEXT NOT NULL,
    PRIMARY KEY (model, period)
) STRICT;

-- names

CREATE TABLE deleted_names (
    id   TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    at   INTEGER NOT NULL
) STRICT;
REPLACE INTO deleted_names (id, name, at)
SELECT target, detail ->> 'username', at FROM audit WHERE action = 'user_deleted';
CREATE TRIGGER keep_name_of_user AFTER DELETE ON users
BEGIN REPLACE INTO deleted_names (id, name, at) VALUES (old.id, old.username, unixepoch() * 1000); END;
CREATE TRIGGER keep_name_of_group AFTER DELETE ON groups
BEGIN REPLACE INTO deleted_names (id, name, at) VALUES (old.id, old.name, unixepoch() * 1000); END;
CREATE TRIGGER keep_name_of_provider AFTER DELETE ON providers
BEGIN REPLACE INTO deleted_names (id, name, at) VALUES (old.id, old.name, unixepoch() * 1000); END;
CREATE TRIGGER keep_name_of_server AFTER DELETE ON mcp_servers
BEGIN REPLACE INTO deleted_names (id, name, at) VALUES (old.id, old.name, unixepoch() * 1000); END;
CREATE TRIGGER keep_name_of_skill AFTER DELETE ON skills
BEGIN REPLACE INTO deleted_names (id, name, at) VALUES (old.id, old.name, unixepoch() * 1000); END;

-- workspaces

CREATE TABLE new_steps (
    id              INTEGER PRIMARY KEY,
    chat_id         TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    from_checkpoint INTEGER NOT NULL,
    to_checkpoint   INTEGER NOT NULL,
    cause           TEXT NOT NULL,
    by_model        INTEGER NOT NULL,
    reply_id        INTEGER, -- for a subagent's step, the reply that started it
    call_id         TEXT,
    batch           TEXT, -- a person's uploads that belong together
    undone          INTEGER NOT NULL DEFAULT 0,
    marks           TEXT, -- for an undo: the steps whose `undone` it changed
    created_at      INTEGER NOT NULL,
    changes         TEXT NOT NULL
) STRICT;
WITH calls AS MATERIALIZED (
    SELECT chat_id, part ->> '$.result.changes.after' AS made, part ->> 'call' AS call,
        min(iif(call_id IS NULL, messages.id, parent_id)) AS reply_id
    FROM messages JOIN parts ON message_id = messages.id
    WHERE chat_id IN (SELECT chat_id FROM steps WHERE by_model) AND made NOT NULL
    GROUP BY 1, 2
)
INSERT INTO new_steps
    (id, chat_id, from_checkpoint, to_checkpoint, cause, by_model, reply_id, call_id, created_at, changes)
SELECT row_number() OVER (ORDER BY steps.chat_id, changes ->> 'after'), steps.chat_id,
    changes ->> 'before', changes ->> 'after', cause, by_model, reply_id, call, created_at, changes
FROM steps LEFT JOIN calls
    ON by_model AND calls.chat_id = steps.chat_id AND made = changes ->> 'after';
DROP TABLE steps;
ALTER TABLE new_steps RENAME TO steps;
CREATE INDEX steps_by_chat ON steps (chat_id, to_checkpoint);
CREATE INDEX steps_by_reply ON steps (reply_id) WHERE reply_id NOT NULL;
CREATE INDEX steps_undone ON steps (chat_id, reply_id) WHERE undone;

-- Why each chat's last computer ended, which the model is told when it finds a new one.
CREATE TABLE computers (
    chat_id TEXT PRIMARY KEY REFERENCES chats (id) ON DELETE CASCADE,
    ending  TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- What execd last said of its machine, as one JSON document.
CREATE TABLE command_host (
    only     INTEGER PRIMARY KEY CHECK (only = 1),
    document TEXT NOT NULL
) STRICT;
