-- Format 1. Each group of tables belongs to the module named above it.
-- Times are milliseconds since 1970.

-- accounts

CREATE TABLE users (
    id            TEXT PRIMARY KEY,
    username      TEXT NOT NULL UNIQUE, -- trimmed and in lower case
    password_hash TEXT, -- argon2id, or an imported bcrypt hash until the first login
    admin         INTEGER NOT NULL,
    active        INTEGER NOT NULL DEFAULT 1,
    preferences   TEXT NOT NULL DEFAULT '{}',
    created_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX users_imported ON users (password_hash) WHERE password_hash GLOB '$2*';

CREATE TABLE groups (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE COLLATE NOCASE,
    sso_name TEXT
) STRICT;

CREATE TABLE memberships (
    user_id  TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    PRIMARY KEY (user_id, group_id)
) STRICT;
CREATE INDEX memberships_by_group ON memberships (group_id);

-- Browsers' logins and API tokens.
CREATE TABLE logins (
    id         TEXT PRIMARY KEY,
    token_hash BLOB NOT NULL UNIQUE,
    user_id    TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    label      TEXT NOT NULL,
    address    TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    used_at    INTEGER,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX logins_by_user ON logins (user_id);

CREATE TABLE invitations (
    id         TEXT PRIMARY KEY,
    token_hash BLOB NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    admin      INTEGER NOT NULL,
    group_ids  TEXT NOT NULL,
    created_by TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE totp (
    user_id   TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    secret    BLOB NOT NULL, -- sealed
    confirmed INTEGER NOT NULL DEFAULT 0,
    last_step INTEGER NOT NULL DEFAULT 0 -- no code of this step or an earlier one is taken again
) STRICT;

CREATE TABLE recovery_codes (
    user_id   TEXT NOT NULL REFERENCES totp ON DELETE CASCADE,
    code_hash BLOB NOT NULL,
    PRIMARY KEY (user_id, code_hash)
) STRICT;

CREATE TABLE sso (
    only          INTEGER PRIMARY KEY CHECK (only = 1),
    options       TEXT NOT NULL,
    endpoints     TEXT NOT NULL,
    client_secret BLOB -- sealed, for the token endpoint
) STRICT;

CREATE TABLE sso_identities (
    user_id TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    issuer  TEXT NOT NULL,
    subject TEXT NOT NULL,
    UNIQUE (issuer, subject)
) STRICT;

CREATE TABLE throttle (
    name    BLOB NOT NULL,
    source  TEXT NOT NULL,
    count   INTEGER NOT NULL,
    ends_at INTEGER NOT NULL,
    PRIMARY KEY (name, source)
) STRICT;
CREATE INDEX throttle_by_end ON throttle (ends_at);

CREATE TABLE known_browsers (
    token_hash BLOB PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users ON DELETE CASCADE
) STRICT;
CREATE INDEX known_browsers_by_user ON known_browsers (user_id);

-- audit

CREATE TABLE audit (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    at       INTEGER NOT NULL,
    user_id  TEXT, -- no foreign key: entries outlive accounts
    username TEXT, -- as it was then
    address  TEXT,
    action   TEXT NOT NULL,
    target   TEXT NOT NULL,
    detail   TEXT NOT NULL, -- JSON
    kind     TEXT AS (CASE
        WHEN action = 'approval' THEN 'approval'
        WHEN action = 'chat_read' THEN 'read'
        WHEN action IN ('admin', 'user_deleted') THEN 'admin'
        WHEN user_id IS NULL AND address IS NULL THEN 'admin' -- the operator
        ELSE 'login' END)
) STRICT;
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_kind ON audit (kind, at);
CREATE INDEX audit_by_user ON audit (user_id, at);

-- settings

CREATE TABLE settings (
    only     INTEGER PRIMARY KEY CHECK (only = 1),
    document TEXT NOT NULL
) STRICT;

-- providers

CREATE TABLE providers (
    id           TEXT PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE COLLATE NOCASE, -- fixed: it starts the id of each model
    kind         TEXT NOT NULL,
    base_url     TEXT NOT NULL,
    api_key      BLOB, -- sealed, as are the headers, for this row and address
    headers      BLOB,
    header_names TEXT NOT NULL,
    created_at   INTEGER NOT NULL
) STRICT;

CREATE TABLE models (
    provider_id TEXT NOT NULL REFERENCES providers ON DELETE CASCADE,
    name        TEXT NOT NULL,
    settings    TEXT NOT NULL,
    UNIQUE (provider_id, name)
) STRICT;

-- mcp

CREATE TABLE mcp_servers (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE COLLATE NOCASE, -- fixed: it starts the alias of each tool
    launch     TEXT NOT NULL,
    settings   TEXT NOT NULL,
    installed  TEXT NOT NULL DEFAULT 'null',
    revision   INTEGER NOT NULL DEFAULT 0,
    signs_in   INTEGER NOT NULL DEFAULT 0,
    listed     INTEGER NOT NULL DEFAULT 0, -- its first listing has been pinned
    problem    TEXT,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE mcp_tools (
    alias     TEXT PRIMARY KEY,
    server_id TEXT NOT NULL REFERENCES mcp_servers ON DELETE CASCADE,
    name      TEXT NOT NULL,
    ask       TEXT NOT NULL,
    pinned    TEXT NOT NULL,
    listed    TEXT NOT NULL
) STRICT;
CREATE INDEX mcp_tools_by_server ON mcp_tools (server_id, name);

CREATE TABLE mcp_secrets (
    server_id TEXT NOT NULL REFERENCES mcp_servers ON DELETE CASCADE,
    user_id   TEXT REFERENCES users ON DELETE CASCADE, -- null for the site's
    name      TEXT NOT NULL,
    sealed    BLOB NOT NULL -- for this server, user and name
) STRICT;
CREATE UNIQUE INDEX mcp_secrets_by_name ON mcp_secrets (server_id, ifnull(user_id, ''), name);

-- The sandboxed data of deleted servers and users, until execd confirms that it is gone.
CREATE TABLE doomed_mcp_data (
    server_id TEXT NOT NULL,
    user_id   TEXT -- null for everyone's
) STRICT;
CREATE TRIGGER doom_data_of_server AFTER DELETE ON mcp_servers WHEN old.launch ->> 'kind' = 'stdio'
BEGIN INSERT INTO doomed_mcp_data VALUES (old.id, NULL); END;
CREATE TRIGGER doom_data_of_user AFTER DELETE ON users
BEGIN
    INSERT INTO doomed_mcp_data SELECT id, old.id FROM mcp_servers WHERE launch ->> 'kind' = 'stdio';
END;

-- chats

CREATE TABLE chats (
    number       INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE, -- also names the workspace
    user_id      TEXT NOT NULL REFERENCES users,
    title        TEXT NOT NULL DEFAULT '',
    title_final  INTEGER NOT NULL DEFAULT 0, -- set by a person or the model, not from the first line
    options      TEXT NOT NULL,
    temporary    INTEGER NOT NULL,
    pinned       INTEGER NOT NULL DEFAULT 0,
    archived     INTEGER NOT NULL DEFAULT 0,
    read_private INTEGER NOT NULL DEFAULT 0, -- the model has seen files or tool output
    leaf_id      INTEGER, -- the last message of the branch on show
    checkpoint   INTEGER NOT NULL DEFAULT 1,
    last_event   INTEGER NOT NULL DEFAULT 0,
    created_at   INTEGER NOT NULL,
    updated_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX chats_listed ON chats (user_id, archived, pinned, updated_at, number) WHERE NOT temporary;
CREATE INDEX chats_by_project ON chats (user_id, options ->> 'project', pinned, updated_at, number)
    WHERE NOT temporary AND options ->> 'project' IS NOT NULL;
CREATE INDEX chats_by_user ON chats (user_id);
CREATE INDEX chats_temporary ON chats (updated_at) WHERE temporary;

CREATE TABLE messages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    parent_id  INTEGER, -- no foreign key: cascading down a long chat would overflow SQLite's stack
    call_id    TEXT, -- set on a subagent's work: the call that started it
    request_id TEXT,
    role       TEXT NOT NULL,
    status     TEXT NOT NULL,
    checkpoint INTEGER NOT NULL,
    outcome    TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX messages_by_parent ON messages (chat_id, parent_id, call_id);
CREATE UNIQUE INDEX messages_by_request ON messages (chat_id, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX messages_running ON messages (chat_id) WHERE status = 'running';

CREATE TABLE parts (
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    position   INTEGER NOT NULL,
    part       TEXT NOT NULL,
    PRIMARY KEY (message_id, position)
) STRICT;

-- Where one model call of a reply ends, and what its provider must be sent back.
CREATE TABLE rounds (
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    parts_end  INTEGER NOT NULL,
    replay     TEXT,
    PRIMARY KEY (message_id, parts_end)
) STRICT;

-- Copies, so that what a model was shown stays as it was when the file changes.
CREATE TABLE images (
    id         TEXT PRIMARY KEY,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    media_type TEXT NOT NULL,
    data       BLOB NOT NULL
) STRICT;
CREATE INDEX images_by_chat ON images (chat_id);

CREATE TABLE queued_messages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    request_id TEXT,
    parts      TEXT NOT NULL
) STRICT;
CREATE INDEX queued_messages_by_chat ON queued_messages (chat_id);

-- A row's id is its message's, or 2^50 plus its chat's number for a title.
-- Without an index of its own, an unfinished word is looked up in every message that has it.
-- The commonest words and beginnings are short.
CREATE VIRTUAL TABLE search USING fts5 (
    owner, words, content = '', contentless_delete = 1, prefix = '3 4',
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* P* S* Co'"
);
CREATE TRIGGER unindex_message AFTER DELETE ON messages
BEGIN DELETE FROM search WHERE rowid = old.id; END;
CREATE TRIGGER unindex_title AFTER DELETE ON chats
BEGIN DELETE FROM search WHERE rowid = (1 << 50) + old.number; END;

-- workspaces

CREATE TABLE steps (
    id         INTEGER PRIMARY KEY,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    cause      TEXT NOT NULL,
    changes    TEXT NOT NULL,
    by_model   INTEGER NOT NULL,
    model_told INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX steps_by_chat ON steps (chat_id);
CREATE INDEX steps_untold ON steps (chat_id) WHERE NOT model_told;

-- Workspaces of deleted chats, until execd confirms that they are gone.
CREATE TABLE doomed_workspaces (
    id      TEXT PRIMARY KEY,
    user_id TEXT NOT NULL
) STRICT;

-- bundles

-- Bundles that were replaced or deleted, until execd confirms that its copies are gone.
CREATE TABLE doomed_bundles (id TEXT PRIMARY KEY) STRICT;

-- projects

CREATE TABLE projects (
    id           TEXT PRIMARY KEY,
    owner_id     TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    name         TEXT NOT NULL,
    instructions TEXT NOT NULL DEFAULT '',
    revision     INTEGER NOT NULL DEFAULT 0,
    bundle_id    TEXT NOT NULL, -- new with every change to the documents
    created_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX projects_by_owner ON projects (owner_id);
CREATE TRIGGER doom_project_bundle AFTER DELETE ON projects
BEGIN INSERT INTO doomed_bundles VALUES (old.bundle_id); END;

-- The owner has a row too.
CREATE TABLE project_members (
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    user_id    TEXT REFERENCES users ON DELETE CASCADE,
    group_id   TEXT REFERENCES groups ON DELETE CASCADE,
    role       TEXT NOT NULL,
    CHECK ((user_id IS NULL) != (group_id IS NULL)),
    UNIQUE (project_id, user_id),
    UNIQUE (group_id, project_id)
) STRICT;
CREATE INDEX project_members_by_user ON project_members (user_id);

-- A person has the highest of their roles.
CREATE VIEW project_roles AS
    SELECT project_id, user_id, role FROM project_members WHERE user_id IS NOT NULL
    UNION ALL
    SELECT project_id, memberships.user_id, role FROM project_members JOIN memberships USING (group_id);

CREATE TABLE project_documents (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so it stands for one content
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name       TEXT NOT NULL,
    size       INTEGER NOT NULL,
    parts      INTEGER NOT NULL,
    problem    TEXT,
    created_at INTEGER NOT NULL,
    contents   BLOB NOT NULL, -- last, so that listing does not read it
    UNIQUE (project_id, name)
) STRICT;

CREATE TABLE project_passages (
    id          INTEGER PRIMARY KEY,
    document_id INTEGER NOT NULL REFERENCES project_documents ON DELETE CASCADE,
    part        INTEGER NOT NULL,
    text        TEXT NOT NULL,
    UNIQUE (document_id, part)
) STRICT;

-- A row's id is its passage's.
CREATE VIRTUAL TABLE project_search USING fts5 (
    project, name, words, content = '', contentless_delete = 1,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* P* S* Co'"
);
CREATE TRIGGER unindex_passage AFTER DELETE ON project_passages
BEGIN DELETE FROM project_search WHERE rowid = old.id; END;

-- research

CREATE TABLE search_engine (
    only     INTEGER PRIMARY KEY CHECK (only = 1),
    kind     TEXT NOT NULL,
    base_url TEXT NOT NULL,
    api_key  BLOB -- sealed for this kind and address
) STRICT;

-- Addresses that the person typed, or that a search result or a fetched page held.
CREATE TABLE known_addresses (
    chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    digest  BLOB NOT NULL,
    typed   INTEGER NOT NULL,
    PRIMARY KEY (chat_id, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE page_copies (
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    url        TEXT NOT NULL,
    fetched_at INTEGER NOT NULL,
    source     TEXT NOT NULL,
    text       TEXT NOT NULL,
    UNIQUE (chat_id, url)
) STRICT;
CREATE INDEX page_copies_by_age ON page_copies (fetched_at);

-- sandboxes

-- The newest connections that sandboxes made or were refused. A row outlasts its chat and user.
CREATE TABLE connections (
    id         INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    purpose    TEXT NOT NULL,
    subject    TEXT NOT NULL,
    user_id    TEXT NOT NULL,
    host       TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    sent       INTEGER NOT NULL DEFAULT 0,
    received   INTEGER NOT NULL DEFAULT 0
) STRICT;

-- skills

CREATE TABLE skills (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE, -- this and the description repeat SKILL.md
    description TEXT NOT NULL DEFAULT '',
    has_scripts INTEGER NOT NULL DEFAULT 0,
    sharing     TEXT NOT NULL,
    bundle      TEXT NOT NULL DEFAULT '', -- new with every change of files
    shipped_as  TEXT, -- the hash of a shipped skill's files, until someone edits them
    updated_at  INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE skill_files (
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    path     TEXT NOT NULL,
    contents BLOB NOT NULL,
    PRIMARY KEY (skill_id, path)
) STRICT;

-- packages

-- The packages themselves are bundles, which only execd has.
CREATE TABLE site_python (
    id           INTEGER PRIMARY KEY CHECK (id = 1),
    requirements TEXT NOT NULL,
    installed    TEXT NOT NULL,
    bytes        INTEGER NOT NULL,
    installed_at INTEGER -- null after a restore, which brings only the requirements
) STRICT;

CREATE TABLE chat_packages (
    chat_id TEXT PRIMARY KEY REFERENCES chats (id) ON DELETE CASCADE,
    bytes   INTEGER NOT NULL
) STRICT;

-- gate

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    call_id    TEXT NOT NULL,
    question   TEXT NOT NULL,
    decision   TEXT,
    note       TEXT NOT NULL DEFAULT '',
    spent      INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX approvals_by_chat ON approvals (chat_id);
CREATE INDEX approvals_unspent ON approvals (chat_id, call_id) WHERE NOT spent;

-- Every call that the gate let through, and on what ground.
CREATE TABLE permits (
    call_id TEXT PRIMARY KEY,
    chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    turn    INTEGER NOT NULL,
    tool    TEXT NOT NULL,
    ground  TEXT NOT NULL
) STRICT;
CREATE INDEX permits_by_turn ON permits (chat_id, turn);

-- "Don't ask again."
CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    tool       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (chat_id, tool, scope)
) STRICT;

-- usage

CREATE TABLE usage (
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
CREATE INDEX usage_by_user ON usage (user_id);

-- The same, summed up, since budgets are checked before every model call.
CREATE TABLE usage_months (
    month   TEXT NOT NULL, -- YYYY-MM
    user_id TEXT NOT NULL,
    tokens  INTEGER NOT NULL,
    dollars REAL NOT NULL,
    PRIMARY KEY (month, user_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage_limits (
    subject    TEXT PRIMARY KEY, -- a user's id, a group's id, or 'everyone'
    per_person TEXT NOT NULL,
    together   TEXT NOT NULL
) STRICT;
CREATE TRIGGER unlimit_user AFTER DELETE ON users
BEGIN DELETE FROM usage_limits WHERE subject = old.id; END;
CREATE TRIGGER unlimit_group AFTER DELETE ON groups
BEGIN DELETE FROM usage_limits WHERE subject = old.id; END;

-- A row outlives its model, so removing a model and adding it again does not open it to all.
CREATE TABLE model_audiences (
    model    TEXT PRIMARY KEY COLLATE NOCASE,
    audience TEXT NOT NULL
) STRICT;

-- oversight

CREATE TABLE chat_reads (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE, -- whose chats were read
    at      INTEGER NOT NULL,
    admin   TEXT NOT NULL, -- the username as it was then
    seen    TEXT NOT NULL,
    chat_id TEXT
) STRICT;
CREATE INDEX chat_reads_by_user ON chat_reads (user_id);

-- import

CREATE TABLE imported (
    origin TEXT PRIMARY KEY,
    id     TEXT NOT NULL -- no foreign key: what was deleted here is not imported again
) STRICT;

-- turn

-- A day of events in wire form, a batch to a row, for readers that resume.
CREATE TABLE events (
    chat_id    TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
    first      INTEGER NOT NULL,
    last       INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    frames     BLOB NOT NULL,
    PRIMARY KEY (chat_id, last)
) STRICT;
