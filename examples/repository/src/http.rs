//! `GET /users`, `POST /users` and `DELETE /users/ID`, on a free port of this machine.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tiny_http::{Method, Request, Response, Server};

use crate::{User, Users};

/// A server, and the client that talks to it. Dropping it stops the server.
pub struct Api {
    url: String,
    server: Arc<Server>,
    thread: Option<JoinHandle<()>>,
}

impl Api {
    pub fn serve(mut users: impl Users + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("a free port"));
        let (url, listener) = (format!("http://{}/users", server.server_addr()), Arc::clone(&server));
        let thread = thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let (status, body) = answer(&mut users, &mut request);
                let _ = request.respond(Response::from_string(body).with_status_code(status));
            }
        });
        Self { url, server, thread: Some(thread) }
    }
}

fn answer(users: &mut impl Users, request: &mut Request) -> (u16, String) {
    let id = request.url().strip_prefix("/users/").and_then(|id| id.parse().ok());
    let status = match (request.method(), id) {
        (Method::Get, None) => return (200, serde_json::json!(users.all()).to_string()),
        (Method::Post, None) => match serde_json::from_reader(request.as_reader()).map(|user| users.add(user)) {
            Ok(true) => 201,
            Ok(false) => 409,
            Err(_) => 400,
        },
        (Method::Delete, Some(id)) if users.remove(id) => 204,
        _ => 404,
    };
    (status, String::new())
}

fn send(request: minreq::Request) -> minreq::Response {
    request.with_header("Connection", "close").send().expect("an answer")
}

impl Users for Api {
    fn add(&mut self, user: User) -> bool {
        send(minreq::post(&self.url).with_body(serde_json::json!(user).to_string())).status_code == 201
    }

    fn remove(&mut self, id: i64) -> bool {
        send(minreq::delete(format!("{}/{id}", self.url))).status_code == 204
    }

    fn all(&mut self) -> Vec<User> {
        serde_json::from_slice(send(minreq::get(&self.url)).as_bytes()).expect("a list of users")
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.server.unblock();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
