-- From format 1 to format 2. Each part belongs to the module named above it.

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

-- Some databases of format 1 have no index of the beginnings of words.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts5 (
    owner, words, content = '', contentless_delete = 1, prefix = '3 4',
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* P* S* Co'"
);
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
