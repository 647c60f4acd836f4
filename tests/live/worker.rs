//! Real processes for the tests to direct. Each is this test binary, running one test that serves
//! commands from its standard input.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::support::{Db, F, Folder};

const ROLE: &str = "LNN_TEST_WORKER";
/// Sets a reply apart from what the test harness prints.
const REPLY: &str = "reply> ";
/// A worker that is silent for this long has hung.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Worker {
    child: Child,
    input: Option<ChildStdin>,
    replies: Receiver<String>,
}

impl Worker {
    /// A new process that has opened `database`.
    pub fn on(database: &Path) -> Self {
        Self::with(&[], database)
    }

    pub fn with(environment: &[(&str, &Path)], database: &Path) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "worker::a_worker_is_a_process_of_its_own", "--nocapture"]);
        command.env(ROLE, "1").envs(environment.iter().copied());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, replies)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let lines = output.lines().map_while(Result::ok);
            lines
                .filter_map(|line| Some(line.split_once(REPLY)?.1.to_owned()))
                .try_for_each(|reply| sender.send(reply))
        });
        let mut worker = Self { input: child.stdin.take(), child, replies };
        worker.gives(&format!("open {}", database.display()), "");
        worker
    }

    pub fn send(&mut self, command: &str) {
        writeln!(self.input.as_ref().unwrap(), "{}", command.replace('\n', " ")).unwrap();
    }

    #[track_caller]
    pub fn reply(&mut self) -> String {
        match self.replies.recv_timeout(PATIENCE) {
            Ok(reply) => reply,
            Err(error) => panic!("no reply ({error}); its stderr: {}", self.kill()),
        }
    }

    #[track_caller]
    pub fn ask(&mut self, command: &str) -> String {
        self.send(command);
        self.reply()
    }

    #[track_caller]
    pub fn gives(&mut self, command: &str, expected: &str) {
        assert_eq!(self.ask(command), expected, "from {command}");
    }

    /// Ends the process at once, and gives what it had printed as errors.
    pub fn kill(&mut self) -> String {
        self.child.kill().unwrap();
        self.input = None;
        self.errors().0
    }

    fn errors(&mut self) -> (String, bool) {
        let mut errors = String::new();
        self.child.stderr.take().map(|mut stderr| stderr.read_to_string(&mut errors));
        (errors, self.child.wait().unwrap().success())
    }
}

impl Drop for Worker {
    /// Every worker must end well and in silence.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.kill();
        } else if self.input.take().is_some() {
            assert_eq!(self.errors(), (String::new(), true));
        }
    }
}

/// Compares the dataset `s` of [`scattered`](crate::support::scattered) with the oracle on the
/// connection's own SELECT, within one transaction.
pub fn verify(db: &Db) {
    db.run("SAVEPOINT verify");
    let oracle = db.sites("SELECT id, p, x, y FROM s").unwrap();
    let point = [fastrand::f64(), fastrand::f64()];
    db.lists("lnn('s', ?1, ?2) WHERE k = 3", point, &oracle.ranking(&point, 3));
    // Any one stale site would show here.
    let differences = "SELECT count(*) - (SELECT count(*) FROM s), total(n.probability IS NOT s.p)
        FROM lnn_nearest('s', 0, 0) n LEFT JOIN s USING (id)";
    db.gives(differences, "0|0.0");
    db.run("RELEASE verify");
}

/// Runs one command. Anything that is not listed here is SQL.
fn obey(db: &mut Option<Db>, command: &str) -> String {
    let (word, rest) = command.split_once(' ').unwrap_or((command, ""));
    match (word, db.as_ref()) {
        ("open", _) => {
            *db = None;
            db.insert(Db::open(rest)).run("PRAGMA busy_timeout = 100000");
        }
        ("verify", Some(db)) => verify(db),
        ("steps", Some(db)) => return db.steps(|| db.run(rest)).to_string(),
        ("room", _) => {
            let mut megabytes = Vec::<[u8; 1 << 20]>::new();
            return std::hint::black_box(&mut megabytes)
                .try_reserve(rest.parse().unwrap())
                .is_ok()
                .to_string();
        }
        ("repeat", _) => {
            let (count, command) = rest.split_once(' ').unwrap();
            let mut replies = (0..count.parse().unwrap()).map(|_| obey(db, command));
            return replies.find(|reply| reply.starts_with("error")).unwrap_or_default();
        }
        #[cfg(unix)]
        ("limit", _) => crate::limits::set(rest),
        #[cfg(unix)]
        ("fork" | "demote", _) => {
            return crate::hosts::obey(word, rest, || obey(db, rest));
        }
        (_, db) => {
            return db.unwrap().try_rows(command).unwrap_or_else(|error| format!("error: {error}"));
        }
    }
    String::new()
}

pub fn reply(text: &str) {
    println!("{REPLY}{}", text.replace('\n', " "));
}

#[test]
fn a_worker_is_a_process_of_its_own() {
    if std::env::var_os(ROLE).is_some() {
        let mut db = None;
        return std::io::stdin()
            .lines()
            .for_each(|command| reply(&obey(&mut db, &command.unwrap())));
    }
    let folder = Folder::with(F);
    let mut worker = Worker::on(&folder.database());
    worker.gives("SELECT lnn('s', 0)", "A");
    assert!(worker.ask("SELECT nonsense").starts_with("error"));
    assert_ne!(worker.child.id(), std::process::id());
}
