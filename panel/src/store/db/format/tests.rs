use super::*;

const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes (text) VALUES ('old')";
const SECOND: &str = "UPDATE notes SET text = 'new'";

fn open(path: &Path, steps: &[&str]) -> Result<()> {
    upgrade(&mut Connection::open(path)?, path, steps)
}

fn state(path: &Path) -> (usize, String) {
    let db = Connection::open(path).unwrap();
    (of(&db).unwrap(), db.query_one("SELECT text FROM notes", [], |row| row.get(0)).unwrap())
}

#[test]
fn an_upgrade_copies_the_database_first_and_is_all_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, snapshot) = (folder.path().join("a.db"), folder.path().join("a.db.format-1"));
    open(&path, &[FIRST]).unwrap();
    assert!(!snapshot.exists());

    assert!(open(&path, &[FIRST, SECOND, "not SQL"]).is_err());
    assert_eq!(state(&path), (1, "old".into()));
    open(&path, &[FIRST, SECOND]).unwrap();
    assert_eq!((state(&path), state(&snapshot)), ((2, "new".into()), (1, "old".into())));
}

#[test]
fn without_its_copy_there_is_no_upgrade() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    open(&path, &[FIRST]).unwrap();
    fs::create_dir(folder.path().join("a.db.format-1")).unwrap();
    assert!(open(&path, &[FIRST, SECOND]).unwrap_err().to_string().contains("cannot copy it"));
    assert_eq!(state(&path), (1, "old".into()));
}

#[test]
fn a_newer_database_is_refused_untouched_even_after_a_crash() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    let mut newer = Connection::open(&path).unwrap();
    upgrade(&mut newer, &path, &[FIRST, SECOND]).unwrap();
    newer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    drop(newer);

    let files = || ["a.db", "a.db-wal"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let before = files();
    assert!(open(&path, &[FIRST]).unwrap_err().to_string().contains("format 2"));
    assert!(files() == before);
}

const FAMILY: &str = "
    CREATE TABLE parents (id INTEGER PRIMARY KEY);
    CREATE TABLE children (parent REFERENCES parents ON DELETE CASCADE);
    INSERT INTO parents (id) VALUES (1);
    INSERT INTO children (parent) VALUES (1);";

fn count(db: &Connection, rows: &str) -> i64 {
    db.query_one(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
}

#[test]
fn rebuilding_a_table_keeps_the_rows_that_refer_to_it() {
    let rebuild = "
        CREATE TABLE rebuilt (id INTEGER PRIMARY KEY, name);
        INSERT INTO rebuilt (id) SELECT id FROM parents;
        DROP TABLE parents;
        ALTER TABLE rebuilt RENAME TO parents;";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    open(&path, &[FAMILY]).unwrap();
    let mut db = crate::store::db::connect(&path).unwrap();
    upgrade(&mut db, &path, &[FAMILY, rebuild]).unwrap();
    assert_eq!(count(&db, "children"), 1);

    db.execute("DELETE FROM parents", []).unwrap();
    assert_eq!(count(&db, "children"), 0, "foreign keys are on again");
}

#[test]
fn a_step_that_leaves_an_orphan_is_undone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    open(&path, &[FAMILY]).unwrap();
    let refusal = open(&path, &[FAMILY, "DELETE FROM parents"]).unwrap_err();
    assert!(format!("{refusal:#}").contains("a row of children refers to a row of parents"));
    let db = Connection::open(&path).unwrap();
    assert_eq!((of(&db).unwrap(), count(&db, "parents")), (1, 1));
}

/// The other schema that calls itself format 1.
fn early_format_1() -> String {
    let changes = [
        (" prefix = '3 4',", ""),
        ("(day, user_id, model)\n) STRICT, WITHOUT ROWID", "(user_id, day, model)\n) STRICT"),
        ("usage_by_user ON usage (user_id)", "usage_by_day ON usage (day)"),
    ];
    changes.iter().fold(STEPS[0].to_owned(), |schema, (late, early)| {
        assert!(schema.contains(late));
        schema.replace(late, early)
    })
}

#[test]
fn both_schemas_of_format_1_become_the_same_with_their_rows() {
    let rows = r#"
        INSERT INTO users (id, username, admin, created_at) VALUES ('u', 'ada', 0, 0);
        INSERT INTO chats (id, user_id, title, options, temporary, created_at, updated_at)
        VALUES ('kept', 'u', 'Harbours', '{}', 0, 0, 0), ('brief', 'u', 'Secrets', '{}', 1, 0, 0);
        INSERT INTO messages (chat_id, role, status, checkpoint, outcome, created_at)
        VALUES ('kept', 'user', 'completed', 1, '{}', 0), ('brief', 'user', 'completed', 1, '{}', 0);
        INSERT INTO parts (message_id, position, part) VALUES
            (1, 0, '{"type":"text","text":"灯塔"}'), (1, 1, '{"type":"reasoning","text":"musing"}'),
            (1, 2, '{"type":"text","text":"C++"}'), (2, 0, '{"type":"text","text":"whisper"}');
        INSERT INTO usage (user_id, day, model, calls, input_tokens, cached_tokens, output_tokens, dollars)
        VALUES ('u', '2027-01-01', 'm', 1, 2, 3, 4, 0.5);"#;
    let folder = tempfile::tempdir().unwrap();
    let upgraded = |name: &str, first: &str| {
        let path = folder.path().join(name);
        open(&path, &[&format!("{first}{rows}")]).unwrap();
        open(&path, STEPS).unwrap();
        let db = Connection::open(path).unwrap();
        let found = ["harb*", r#""灯 塔""#, r#""c + +""#, "musing", "whisper", "secrets"]
            .map(|words| count(&db, &format!("search('{words}')")));
        assert_eq!(found, [1, 1, 1, 0, 0, 0]);
        assert_eq!(count(&db, "usage WHERE cached_tokens = 3 AND dollars = 0.5"), 1);
        let sql = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
        db.query_one(sql, [], |row| row.get::<_, String>(0)).unwrap()
    };
    assert_eq!(upgraded("early.db", &early_format_1()), upgraded("late.db", STEPS[0]));
}

#[test]
fn a_paste_of_format_1_counts_as_private_and_its_addresses_as_not_typed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    let mut db = Connection::open(&path).unwrap();
    upgrade(&mut db, &path, &STEPS[..1]).unwrap();
    let stored = "
        INSERT INTO users (id, username, admin, created_at) VALUES ('u', 'ada', 1, 0);
        INSERT INTO chats (id, user_id, options, temporary, created_at, updated_at)
        VALUES ('typed', 'u', '{}', 0, 0, 0), ('pasted', 'u', '{}', 0, 0, 0);
        INSERT INTO messages (id, chat_id, role, status, checkpoint, outcome, created_at)
        VALUES (1, 'typed', 'user', 'done', 1, '{}', 0), (2, 'pasted', 'user', 'done', 1, '{}', 0);
        INSERT INTO parts VALUES (1, 0, json_object('type', 'text', 'text', 'Hello')),
            (2, 0, json_object('type', 'text', 'text', hex(zeroblob(501))));
        INSERT INTO known_addresses SELECT id, x'00', 1 FROM chats;";
    db.execute_batch(stored).unwrap();
    upgrade(&mut db, &path, STEPS).unwrap();
    assert_eq!(count(&db, "chats WHERE read_private = (id = 'pasted')"), 2);
    assert_eq!(count(&db, "known_addresses WHERE typed = (chat_id = 'typed')"), 2);
}

#[test]
fn grants_and_questions_of_format_1_are_tied_to_the_server_that_they_were_meant_for() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    let mut db = Connection::open(&path).unwrap();
    upgrade(&mut db, &path, &STEPS[..1]).unwrap();
    let stored = r#"
        INSERT INTO users (id, username, admin, created_at) VALUES ('u', 'ada', 1, 0);
        INSERT INTO chats (id, user_id, options, temporary, created_at, updated_at)
        VALUES ('old', 'u', '{}', 0, 0, 0), ('new', 'u', '{}', 0, 0, 0);
        INSERT INTO mcp_servers (id, name, launch, settings, created_at)
        VALUES ('s', 'wiki', '{}', '{}', 5);
        INSERT INTO mcp_tools (alias, server_id, name, ask, pinned, listed)
        VALUES ('wiki__edit', 's', 'edit', 'default', 'null', 'null');
        INSERT INTO grants (id, chat_id, tool, scope, created_at)
        VALUES ('before', 'old', 'wiki__edit', '', 1), ('after', 'new', 'wiki__edit', '', 9),
               ('orphan', 'old', 'gone__edit', '', 1), ('host', 'old', 'web_fetch', 'a.test', 1);
        INSERT INTO approvals (id, chat_id, call_id, question, created_at)
        VALUES ('a', 'new', 'c', '{"tool": "wiki__edit", "terms": {}}', 9);"#;
    db.execute_batch(stored).unwrap();
    upgrade(&mut db, &path, STEPS).unwrap();
    assert_eq!(count(&db, "grants"), 2);
    assert_eq!(count(&db, "grants WHERE id = 'host' AND pin = ''"), 1);
    assert_eq!(count(&db, "grants JOIN mcp_tools USING (pin) WHERE id = 'after'"), 1);
    let asked = "approvals JOIN mcp_tools ON pin = question ->> '$.terms.pin'";
    assert_eq!(count(&db, &format!("{asked} WHERE question ->> '$.mcp.server' = 'wiki'")), 1);
}

#[test]
fn empty_and_large_files_of_a_skill_of_format_1_become_chunks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    let mut db = Connection::open(&path).unwrap();
    upgrade(&mut db, &path, &STEPS[..1]).unwrap();
    let stored = "
        INSERT INTO skills (id, name, sharing, bundle) VALUES ('s', 'tides', '{}', 'b');
        INSERT INTO skill_files (skill_id, path, contents)
        VALUES ('s', 'empty', x''), ('s', 'large', zeroblob((2 << 20) + 5));";
    db.execute_batch(stored).unwrap();
    upgrade(&mut db, &path, STEPS).unwrap();
    assert_eq!(count(&db, "skill_chunks WHERE bundle = 'b'"), 4);
    assert_eq!(count(&db, "skill_chunks WHERE path = 'empty' AND bytes = x''"), 1);
    assert_eq!(count(&db, "skill_chunks WHERE position = 2 AND length(bytes) = 5"), 1);
}
