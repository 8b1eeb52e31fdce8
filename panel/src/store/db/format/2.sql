-- From format 1 to format 2. Each part belongs to the module named above it.

-- store

-- The full-text indexes that still hold the words of deleted rows.
CREATE TABLE unpurged_indexes (
    name      TEXT PRIMARY KEY,
    since     INTEGER NOT NULL DEFAULT (unixepoch() * 1000),
    deletions INTEGER NOT NULL DEFAULT 1
) STRICT;

-- accounts

-- Signed up, and neither approved nor turned down yet.
ALTER TABLE users ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0;
UPDATE users SET waiting = 1 WHERE NOT active
    AND id IN (SELECT user_id FROM audit WHERE action = 'signed_up')
    AND NOT EXISTS (SELECT 1 FROM audit WHERE action = 'login' AND user_id = users.id);

-- mcp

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

-- At a fork, the version that was on show when the person last left this branch.
ALTER TABLE messages ADD COLUMN shown_child INTEGER;

-- Words are now folded, and some databases of format 1 have no index of their beginnings.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts5 (
    owner, words, content = '', contentless_delete = 1, prefix = '3 4',
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* P* S* Co'"
);
-- A purge then goes on amid new rows, and deleting many rows rewrites the index only a few times.
INSERT INTO search (search, rank) VALUES ('usermerge', 2), ('deletemerge', 50);
CREATE TRIGGER purge_after_chat AFTER DELETE ON chats WHEN NOT old.temporary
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

-- projects

DROP TRIGGER doom_project_bundle;
CREATE TRIGGER doom_project_bundle AFTER DELETE ON projects
BEGIN INSERT INTO doomed_bundles (id) VALUES (old.bundle_id); END;

-- Words are now folded.
INSERT INTO project_search (project_search) VALUES ('delete-all');
INSERT INTO project_search (project_search, rank) VALUES ('usermerge', 2), ('deletemerge', 50);
INSERT INTO project_search (rowid, project, name, words)
SELECT project_passages.id, project_id, separated(name), separated(text)
FROM project_passages JOIN project_documents ON project_documents.id = document_id
ORDER BY project_passages.id;
CREATE TRIGGER purge_after_document AFTER DELETE ON project_documents
BEGIN
    INSERT INTO unpurged_indexes (name) VALUES ('project_search')
    ON CONFLICT DO UPDATE SET deletions = deletions + 1;
END;

-- tunnel

-- A command chooses the hosts that it names, so they are words of its chat.
CREATE INDEX connections_by_subject ON connections (subject);
CREATE TRIGGER erase_hosts_of_chat AFTER DELETE ON chats
BEGIN UPDATE connections SET host = '' WHERE subject = old.id; END;
UPDATE connections SET host = '' WHERE purpose = 'command' AND subject NOT IN (SELECT id FROM chats);

-- oversight

CREATE INDEX chat_reads_by_chat ON chat_reads (chat_id, at);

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
