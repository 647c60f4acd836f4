//! A folder in which to run the command.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, thread};

use tempfile::TempDir;

use crate::oracle::Site;

pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/stations.csv");

/// Three sites on a line. From 0 their likelinesses are 0.4, 0.3 and 0.27.
pub const LINE: &str = "id,x,p\nA,1,0.4\nB,2,0.5\nC,3,0.9\n";

pub struct Shell(TempDir);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let shell = Self::new();
        shell.write(name, content);
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn database(&self, name: &str) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(name)).unwrap()
    }

    /// A program with its arguments, which are split at spaces outside backquotes.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        for (piece, position) in line.split('`').zip(0..) {
            match position % 2 {
                0 => command.args(piece.split_whitespace()),
                _ => command.arg(piece),
            };
        }
        command.current_dir(self.0.path()).env_remove("LNN_CACHE_DIR");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn lnn(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_lnn"), line)
    }

    pub fn pipe(&self, input: &[u8], line: &str) -> Ran {
        let mut child = self.lnn(line).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    pub fn run(&self, line: &str) -> Ran {
        self.pipe(&[], line)
    }

    /// The output of a command that must succeed and have nothing to remark.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!((ran.status, ran.err.as_str()), (0, ""), "lnn {line}");
        ran.out
    }

    /// Checks that a command ends with this status and a message with each of these phrases.
    #[track_caller]
    pub fn ends(&self, status: i32, line: &str, phrases: &[&str]) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, status, "lnn {line}: {}", ran.err);
        for phrase in phrases {
            assert!(ran.err.contains(phrase), "lnn {line}: no {phrase:?} in: {}", ran.err);
        }
        ran.out
    }

    /// The output of another program, which must succeed.
    #[track_caller]
    pub fn tool(&self, program: &str, line: &str) -> String {
        let output = self.command(program, line).output().expect(program);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

pub type Record = BTreeMap<String, String>;

pub fn records(text: &str) -> Vec<Record> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub fn column(text: &str, name: &str) -> Vec<String> {
    records(text).into_iter().map(|record| record[name].clone()).collect()
}

pub fn json(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap()
}

pub fn example_sites() -> Vec<Site> {
    let site = |record: Record| Site {
        id: record["id"].parse().unwrap(),
        position: ["lon", "lat"].map(|name| record[name].parse().unwrap()).into(),
        p: record["p"].parse().unwrap(),
    };
    records(&fs::read_to_string(EXAMPLE).unwrap()).into_iter().map(site).collect()
}

pub fn numbers(text: &str, name: &str) -> Vec<f64> {
    column(text, name).iter().map(|number| number.parse().unwrap()).collect()
}
