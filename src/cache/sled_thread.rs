//! A sled database of numbered chunks, on a thread of its own.
//!
//! sled can panic, and can wait forever. There it takes no host with it: the caller only waits for
//! replies, with a limit and with an ear for interrupts. The two threads also work side by side.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use sled::IVec;

use super::limits;
use super::miss::Miss;
use crate::index::Interrupt;

/// sled makes a blob, a file of its own, of any value above a quarter of a segment.
const SEGMENT: usize = 16 << 10;
/// More than one request adds to the log.
const LOG_ROOM: usize = 16 * SEGMENT;
/// Whatever its capacity, sled keeps each page that it has met until it is closed.
const CHUNKS_PER_OPENING: usize = 96;

/// sled has one pool of threads for the process, so one stall is taken to be for good.
static HAS_STALLED: AtomicBool = AtomicBool::new(false);

pub enum Message {
    /// The reply is the chunk of this number; empty if there is none.
    Get(u32),
    Put(u32, Vec<u8>),
    Flush,
    /// Makes sled write a snapshot, which spares each reader a pass over the log.
    Reopen,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OpenMode {
    /// The folder is a temporary one, which need not reach the disk.
    Reading,
    Writing,
}

pub struct SledThread<'a> {
    /// `None` once it has failed, or is closing.
    requests: Option<Sender<Message>>,
    replies: Receiver<Result<IVec, Miss>>,
    pending: usize,
    interrupted: Interrupt<'a>,
}

impl<'a> SledThread<'a> {
    /// Opens the database in `folder`.
    pub fn open(
        folder: &Path,
        purpose: OpenMode,
        interrupted: Interrupt<'a>,
    ) -> Result<Self, Miss> {
        check_process()?;
        let ((requests, inbox), (outbox, replies)) = (channel(), channel());
        let server = Server { folder: folder.to_owned(), purpose };
        let serve = move || {
            if let Err(miss) = server.run(inbox, &outbox) {
                let _ = outbox.send(Err(miss));
            }
        };
        let thread = std::thread::Builder::new().name("lnn-cache".into());
        thread.spawn(serve).map_err(|_| Miss::Limit("threads"))?;
        Ok(Self { requests: Some(requests), replies, pending: 0, interrupted })
    }

    /// Each request gets one reply, in order.
    pub fn send(&mut self, request: Message) {
        self.pending += 1;
        // If the thread has ended, the next reply says why.
        let _ = self.requests.as_ref().map(|requests| requests.send(request));
    }

    /// The number of replies to come.
    pub fn pending(&self) -> usize {
        self.pending
    }

    pub fn reply(&mut self) -> Result<IVec, Miss> {
        self.pending -= 1;
        match self.wait(self.interrupted) {
            Ok(Some(reply)) => Ok(reply),
            Err(Miss::Interrupted) => Err(Miss::Interrupted),
            failure => {
                self.requests = None;
                Err(failure.err().unwrap_or_else(|| Miss::Damaged("sled gave up".into())))
            }
        }
    }

    /// The next reply, or `None` if the thread has ended.
    fn wait(&self, interrupted: Interrupt) -> Result<Option<IVec>, Miss> {
        // Thirty seconds. They are counted, so that a process that was suspended has not used them up.
        const WAITS: usize = 6000;
        for _ in 0..WAITS {
            if interrupted() {
                return Err(Miss::Interrupted);
            }
            match self.replies.recv_timeout(Duration::from_millis(5)) {
                Ok(reply) => return reply.map(Some),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        HAS_STALLED.store(true, Ordering::Relaxed);
        Err(Miss::Stalled)
    }
}

impl Drop for SledThread<'_> {
    /// Waits until the files are closed. After a failure they may never be.
    fn drop(&mut self) {
        if self.requests.take().is_some() {
            while let Ok(Some(_)) = self.wait(&|| false) {}
        }
    }
}

/// Whether this process may use sled at all.
fn check_process() -> Result<(), Miss> {
    if HAS_STALLED.load(Ordering::Relaxed) {
        return Err(Miss::Stalled);
    }
    limits::check_file_size()?;
    limits::check_memory()?;
    // A forked child inherits none of the pool's threads, and would wait forever.
    static POOL_OWNER: AtomicU32 = AtomicU32::new(0);
    match POOL_OWNER.load(Ordering::SeqCst) {
        0 => limits::check_threads()?,
        owner if owner != std::process::id() => return Err(Miss::Forked),
        _ => {}
    }
    POOL_OWNER.store(std::process::id(), Ordering::SeqCst);
    Ok(())
}

struct Server {
    folder: PathBuf,
    purpose: OpenMode,
}

impl Server {
    fn run(
        &self,
        inbox: Receiver<Message>,
        outbox: &Sender<Result<IVec, Miss>>,
    ) -> Result<(), Miss> {
        limits::check_disk(&self.folder, LOG_ROOM)?;
        let config = sled::Config::new()
            .path(&self.folder)
            .temporary(self.purpose == OpenMode::Reading)
            .segment_size(SEGMENT)
            .cache_capacity(1 << 20)
            .flush_every_ms(None);
        let mut db = config.open().map_err(|error| self.miss(error))?;
        for (count, request) in (1..).zip(inbox) {
            let reopens = matches!(request, Message::Reopen) || count % CHUNKS_PER_OPENING == 0;
            let reply = self.answer(&db, request, reopens);
            // A failure is sent before the database closes, which may then take forever.
            if reply.is_err() {
                let _ = outbox.send(reply);
                break;
            }
            if reopens {
                db = self.reopen(db, &config)?;
            }
            let _ = outbox.send(reply);
        }
        Ok(())
    }

    fn reopen(&self, db: sled::Db, config: &sled::Config) -> Result<sled::Db, Miss> {
        const ATTEMPTS: usize = 1000;
        drop(db);
        // One of sled's threads may hold the folder's lock a moment longer.
        let mut outcome = config.open();
        for _ in 1..ATTEMPTS {
            match &outcome {
                Err(sled::Error::Io(error)) if error.kind() == ErrorKind::Other => {}
                _ => break,
            }
            std::thread::sleep(Duration::from_millis(1));
            outcome = config.open();
        }
        outcome.map_err(|error| self.miss(error))
    }

    fn answer(&self, db: &sled::Db, request: Message, must_flush: bool) -> Result<IVec, Miss> {
        let miss = |error| self.miss(error);
        // Each chunk has a tree of its own, since sled writes the values of a shared leaf over and over.
        let tree = |number: u32| db.open_tree(number.to_be_bytes()).map_err(miss);
        match request {
            Message::Get(number) => {
                return Ok(tree(number)?.get([]).map_err(miss)?.unwrap_or_default());
            }
            Message::Put(number, chunk) => {
                limits::check_disk(&self.folder, chunk.len() + LOG_ROOM)?;
                tree(number)?.insert([], chunk).map_err(miss)?;
                if !must_flush {
                    return Ok(IVec::default());
                }
            }
            Message::Flush | Message::Reopen => {}
        }
        db.flush().map(|_| IVec::default()).map_err(miss)
    }

    fn miss(&self, error: sled::Error) -> Miss {
        match error {
            sled::Error::Io(error) => Miss::at(&self.folder)(error),
            error => Miss::Damaged(error.to_string()),
        }
    }
}
