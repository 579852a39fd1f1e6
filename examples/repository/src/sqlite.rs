//! The repository itself.

use std::path::Path;

use rusqlite::Connection;

use crate::{User, Users};

pub const SCHEMA: &str = "CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE)";

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn create(path: &Path, schema: &str) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(&format!("PRAGMA synchronous = OFF; {schema}"))?;
        Ok(Self(connection))
    }
}

impl Users for Sqlite {
    fn add(&mut self, user: User) -> bool {
        self.0.execute("INSERT OR IGNORE INTO users VALUES (?, ?)", (user.id, user.email)).expect("an insert") == 1
    }

    fn remove(&mut self, id: i64) -> bool {
        self.0.execute("DELETE FROM users WHERE id = ?", [id]).expect("a delete") == 1
    }

    fn all(&mut self) -> Vec<User> {
        let mut query = self.0.prepare("SELECT id, email FROM users ORDER BY id").expect("a query");
        let users = query.query_map([], |row| Ok(User { id: row.get(0)?, email: row.get(1)? }));
        users.and_then(Iterator::collect).expect("the rows")
    }
}
