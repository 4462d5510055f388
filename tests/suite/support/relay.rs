//! A proxy between a client and PostgreSQL, which counts round trips and cuts connections.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What becomes of a `COMMIT` that the client sends. Either way the client hears nothing more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// The server never gets it.
    Before,
    /// The server gets it a second after the client has lost its connection.
    During,
    /// The server has answered.
    After,
}

#[derive(Default)]
struct Shared {
    /// With how many commits to let pass first.
    cut: Mutex<Option<(Cut, usize)>>,
    refuses_after_cut: AtomicBool,
    is_closed: AtomicBool,
    delay: Mutex<Duration>,
    round_trips: AtomicUsize,
    has_overrun: AtomicBool,
    connections: Mutex<Vec<TcpStream>>,
}

pub struct Relay {
    pub port: u16,
    shared: Arc<Shared>,
}

fn position(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    haystack.windows(needle.len()).position(|window| window == needle)
}

impl Relay {
    pub fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = relay.shared.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.is_closed.load(Ordering::SeqCst)) {
                let (Ok(server), shared) = (TcpStream::connect(("127.0.0.1", port)), shared.clone()) else {
                    continue;
                };
                std::thread::spawn(move || pass_on(client, server, &shared));
            }
        });
        relay
    }

    /// A commit is a transaction that writes the catalog or takes a claim.
    pub fn cut_commit(&self, cut: Cut, after_passing: usize) {
        *self.shared.cut.lock().unwrap() = Some((cut, after_passing));
    }

    pub fn has_cut(&self) -> bool {
        self.shared.cut.lock().unwrap().is_none()
    }

    pub fn refuse_connections_after_the_cut(&self) {
        self.shared.refuses_after_cut.store(true, Ordering::SeqCst);
    }

    pub fn cut_every_connection(&self) {
        self.shared
            .connections
            .lock()
            .unwrap()
            .drain(..)
            .for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }

    /// Whether a client has sent a request after a transaction's end, and before the reply to that.
    pub fn has_overrun_an_end(&self) -> bool {
        self.shared.has_overrun.load(Ordering::SeqCst)
    }

    /// How often a client sends after it has had a reply. Replies are held back, so that what is sent together counts once.
    pub fn round_trips_of(&self, work: impl FnOnce()) -> usize {
        *self.shared.delay.lock().unwrap() = Duration::from_millis(30);
        self.shared.round_trips.store(0, Ordering::SeqCst);
        work();
        *self.shared.delay.lock().unwrap() = Duration::ZERO;
        self.shared.round_trips.load(Ordering::SeqCst)
    }
}

fn pass_on(mut client: TcpStream, mut server: TcpStream, shared: &Shared) {
    const COMMIT: &[u8] = b"Q\0\0\0\x0bCOMMIT\0";
    const ROLLBACK: &[u8] = b"Q\0\0\0\x0dROLLBACK\0";
    const IDLE: &[u8] = b"Z\0\0\0\x05I";
    let is_ending = &AtomicBool::new(false);
    let (mut replies, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let mut connections = shared.connections.lock().unwrap();
    connections.retain(|socket| socket.peer_addr().is_ok());
    connections.push(client.try_clone().unwrap());
    drop(connections);
    let (has_heard, is_deaf) = (&AtomicBool::new(true), &AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = replies.read(&mut buffer) {
                let delay = *shared.delay.lock().unwrap();
                std::thread::sleep(delay);
                has_heard.store(true, Ordering::SeqCst);
                is_ending.fetch_and(position(&buffer[..count], IDLE).is_none(), Ordering::SeqCst);
                if !is_deaf.load(Ordering::SeqCst) {
                    let _ = back.write_all(&buffer[..count]);
                }
            }
            let _ = back.shutdown(Shutdown::Both);
        });
        let (mut buffer, mut is_committing) = (vec![0; 1 << 20], false);
        while let Ok(count @ 1..) = client.read(&mut buffer) {
            let sent = &buffer[..count];
            shared.round_trips.fetch_add(has_heard.swap(false, Ordering::SeqCst).into(), Ordering::SeqCst);
            let end = [COMMIT, ROLLBACK].into_iter().find_map(|end| Some(position(sent, end)? + end.len()));
            let follows_end = is_ending.swap(end.is_some(), Ordering::SeqCst) && !sent.starts_with(b"X");
            shared.has_overrun.fetch_or(follows_end || end.is_some_and(|end| end < count), Ordering::SeqCst);
            is_committing |= position(sent, b"UPDATE lake SET last_ids").is_some();
            let commit = position(sent, COMMIT).filter(|_| std::mem::take(&mut is_committing));
            let due = commit.and_then(|at| {
                let mut plan = shared.cut.lock().unwrap();
                let due = plan.take_if(|(_, to_pass)| *to_pass == 0);
                plan.iter_mut().for_each(|(_, to_pass)| *to_pass -= 1);
                Some((due?.0, at))
            });
            let Some((cut, at)) = due else {
                let _ = server.write_all(sent);
                continue;
            };
            is_deaf.store(true, Ordering::SeqCst);
            shared.is_closed.store(shared.refuses_after_cut.load(Ordering::SeqCst), Ordering::SeqCst);
            let _ = server.write_all(&sent[..if cut == Cut::After { count } else { at }]);
            std::thread::sleep(Duration::from_millis(200));
            let _ = client.shutdown(Shutdown::Both);
            if cut == Cut::During {
                std::thread::sleep(Duration::from_secs(1));
                let _ = server.write_all(&sent[at..]);
            }
            break;
        }
        let _ = server.shutdown(Shutdown::Write);
    });
}
