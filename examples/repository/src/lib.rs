//! Users in SQLite, and an HTTP API in front of them.

pub mod http;
mod sqlite;

pub use sqlite::{SCHEMA, Sqlite};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct User {
    pub id: i64,
    pub email: String,
}

pub trait Users {
    /// Returns false, and changes nothing, if the id or the email is taken.
    fn add(&mut self, user: User) -> bool;
    /// Returns whether there was such a user.
    fn remove(&mut self, id: i64) -> bool;
    /// In order of id.
    fn all(&mut self) -> Vec<User>;
}
