use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fitcheck::laws::{self, Store};
use fitcheck::stateful::{Machine, Steps};
use fitcheck::{Failure, Generator, Runner, any, block_on, generate, samples};
use repository::http::Api;
use repository::{SCHEMA, Sqlite, User, Users};
use tempfile::TempDir;

/// The planted bug: the schema forgets that emails are unique.
fn careless() -> String {
    SCHEMA.replace(" UNIQUE", "")
}

fn users() -> impl Generator<Value = User> {
    any().map(|(id, email)| User { id, email })
}

/// A repository, and the folder that goes when it does.
struct Fresh<U>(U, #[expect(dead_code, reason = "it is only dropped")] TempDir);

fn fresh<U>(parent: &Path, schema: &str, wrap: fn(Sqlite) -> U) -> Fresh<U> {
    let folder = tempfile::tempdir_in(parent).unwrap();
    Fresh(wrap(Sqlite::create(&folder.path().join("users.db"), schema).unwrap()), folder)
}

type Model = BTreeMap<i64, User>;

fn add_to_model(model: &mut Model, user: User) -> bool {
    let is_free = model.values().all(|other| other.id != user.id && other.email != user.email);
    is_free && model.insert(user.id, user).is_none()
}

/// One machine serves the database and the API.
fn machine<'a, U: Users + 'a>(start: impl Fn() -> Fresh<U> + 'a) -> Machine<'a, Model, Fresh<U>> {
    let remove_from_model = |model: &mut Model, id| model.remove(&id).is_some();
    Machine::new(Model::new, start)
        .command("add", |_, source| source.draw(users()), add_to_model, |system, user| system.0.add(user))
        .command("remove", |_, source| source.draw(any()), remove_from_model, |system, id| system.0.remove(id))
        .command(
            "remove_known",
            |model, source| source.draw(generate::choice(model.keys().copied())),
            remove_from_model,
            |system, id| system.0.remove(id),
        )
        .when(|model| !model.is_empty())
        .invariant("the users agree", |model, system| system.0.all().iter().eq(model.values()))
}

fn run<U: Users>(schema: &str, wrap: fn(Sqlite) -> U) -> Result<(), Failure<Steps>> {
    let parent = tempfile::tempdir().unwrap();
    let machine = machine(|| fresh(parent.path(), schema, wrap));
    let result = Runner::new().seed(1).cases(150).size(12).run(machine.steps(), |steps| machine.run(steps));
    assert_eq!(parent.path().read_dir().unwrap().count(), 0, "a database was left behind");
    result.map(drop)
}

#[test]
fn the_repository_and_its_api_act_like_a_map() {
    run(SCHEMA, |sqlite| sqlite).unwrap();
    run(SCHEMA, Api::serve).unwrap();
}

#[test]
fn a_planted_bug_takes_two_steps_directly_and_through_http() {
    for failure in [run(&careless(), |sqlite| sqlite), run(&careless(), Api::serve)].map(Result::unwrap_err) {
        assert_eq!(failure.counterexample().unwrap().len(), 2, "{failure}");
    }
}

fn no_email_is_stored_twice(users: Vec<User>) -> bool {
    let mut store = Sqlite::create(":memory:".as_ref(), &careless()).unwrap();
    let mut emails = BTreeSet::new();
    users.into_iter().all(|user| !store.add(user.clone()) || emails.insert(user.email))
}

#[test]
fn an_async_property_and_a_fuzzers_bytes_find_it_too() {
    let (lists, smallest) = (generate::vec(users(), ..), [0, 1].map(|id| User { id, email: String::new() }));
    let in_a_task =
        |users| block_on(async { tokio::task::spawn_blocking(|| no_email_is_stored_twice(users)).await.unwrap() });
    assert_eq!(Runner::new().seed(1).run(&lists, in_a_task).unwrap_err().counterexample().unwrap(), &smallest);

    let mut corpus = samples(generate::bytes(200)).take(5000);
    let failure = corpus.find_map(|bytes| Runner::new().run_bytes(&bytes, &lists, no_email_is_stored_twice).err());
    assert_eq!(failure.unwrap().counterexample().unwrap(), &smallest);
}

impl<U: Users> Store for Fresh<U> {
    type Item = User;
    const IS_ORDERED: bool = true;

    fn add(&mut self, user: User) {
        self.0.add(user);
    }

    fn remove(&mut self, user: &User) {
        self.0.remove(user.id);
    }

    fn contains(&mut self, user: &User) -> bool {
        self.0.all().contains(user)
    }

    fn size(&mut self) -> usize {
        self.0.all().len()
    }

    fn contents(&mut self) -> Vec<User> {
        self.0.all()
    }

    fn clash(a: &User, b: &User) -> bool {
        a.id == b.id || a.email == b.email
    }
}

struct Tags(BTreeSet<String>);

impl Store for Tags {
    type Item = String;

    fn add(&mut self, tag: String) {
        self.0.insert(tag);
    }

    fn remove(&mut self, tag: &String) {
        self.0.remove(tag);
    }

    fn contains(&mut self, tag: &String) -> bool {
        self.0.contains(tag)
    }

    fn size(&mut self) -> usize {
        self.0.len()
    }

    fn contents(&mut self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}

#[test]
fn one_suite_serves_users_in_sqlite_and_tags_in_a_set() {
    let runner = Runner::new().seed(1).cases(100);
    runner.for_all(generate::vec(users(), ..8), |users| {
        laws::store(fresh(&std::env::temp_dir(), SCHEMA, |sqlite| sqlite), users)
    });
    runner.check(|tags| laws::store(Tags(BTreeSet::new()), tags));
}
