//! The line protocol with the runner, and the wait for whatever comes next.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Write, stderr, stdin, stdout};
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

const ORDERS: u64 = u64::MAX;
const ALARM: u64 = u64::MAX - 1;
const RETRY: Duration = Duration::from_millis(2);

static REPLIES: OnceLock<File> = OnceLock::new();

#[derive(Default)]
pub struct Control {
    unread: Vec<u8>,
}

impl Control {
    pub fn settings<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            if let Some(settings) = self.next()? {
                return Ok(settings);
            }
            anyhow::ensure!(self.read()?, "no settings on standard input");
        }
    }

    pub fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') else {
            return Ok(None);
        };
        let line: Vec<u8> = self.unread.drain(..=end).collect();
        Ok(Some(serde_json::from_slice(&line).context("reading an order")?))
    }

    /// False once the input has closed. Unbuffered, since epoll cannot see into a buffer.
    fn read(&mut self) -> Result<bool> {
        let mut chunk = [0; 4096];
        let length = nix::unistd::read(stdin(), &mut chunk)?;
        self.unread.extend(&chunk[..length]);
        Ok(length > 0)
    }
}

/// What a plug-in prints must not mix with the replies.
pub fn keep_output_private() -> Result<()> {
    let replies = stdout().as_fd().try_clone_to_owned()?;
    REPLIES.get_or_init(|| replies.into());
    Ok(nix::unistd::dup2_stdout(stderr())?)
}

pub fn reply(message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(REPLIES.get().context("no output")?.write_all(&line)?)
}

/// Replies that wait here while the pipe is full. Blocking on it would stall every exchange in
/// flight whenever the runner is busy.
pub struct Outbox {
    pipe: &'static File,
    unsent: VecDeque<u8>,
}

impl Outbox {
    /// `reply` must not be used afterwards.
    pub fn open() -> Result<Self> {
        let pipe = REPLIES.get().context("no output")?;
        fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { pipe, unsent: VecDeque::new() })
    }

    pub fn add(&mut self, message: &impl Serialize) -> Result<()> {
        self.unsent.extend(serde_json::to_vec(message)?);
        self.unsent.push_back(b'\n');
        Ok(())
    }

    /// Gives when to try again, if any are left.
    pub fn send(&mut self) -> Result<Option<Instant>> {
        while !self.unsent.is_empty() {
            match self.pipe.write(self.unsent.as_slices().0) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return Ok(Some(Instant::now() + RETRY));
                }
                Err(error) => return Err(error).context("reporting to the runner"),
            }
        }
        Ok(None)
    }
}

pub struct Poller(Epoll, TimerFd);

pub struct Wakeup {
    pub at: Instant,
    pub sockets: Vec<u64>,
}

impl Poller {
    /// Tells the runner that orders may now come.
    pub fn ready() -> Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        epoll.add(stdin(), EpollEvent::new(EpollFlags::EPOLLIN, ORDERS))?;
        let alarm = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC)?;
        epoll.add(&alarm, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, ALARM))?;
        reply(&serde_json::json!({}))?;
        Ok(Self(epoll, alarm))
    }

    /// On the monotonic clock. A timeout of `wait` has only whole milliseconds.
    pub fn wake_at(&self, time: Duration) -> Result<()> {
        Ok(self.1.set(Expiration::OneShot(time.into()), TimerSetTimeFlags::TFD_TIMER_ABSTIME)?)
    }

    pub fn watch(&self, socket: impl AsFd, token: u64) -> Result<()> {
        let changes = EpollFlags::EPOLLIN | EpollFlags::EPOLLOUT | EpollFlags::EPOLLET;
        Ok(self.0.add(socket, EpollEvent::new(changes, token))?)
    }

    /// Reported again and again, until its queue is empty.
    pub fn watch_listener(&self, socket: impl AsFd, token: u64) -> Result<()> {
        Ok(self.0.add(socket, EpollEvent::new(EpollFlags::EPOLLIN, token))?)
    }

    /// Nothing once the runner has gone.
    pub fn wait(
        &self,
        control: &mut Control,
        deadlines: &[Option<Instant>],
    ) -> Result<Option<Wakeup>> {
        let timeout = match deadlines.iter().flatten().min() {
            Some(deadline) => (deadline.saturating_duration_since(Instant::now())
                + Duration::from_millis(1))
            .try_into()?,
            None => EpollTimeout::NONE,
        };
        let mut events = [EpollEvent::empty(); 64];
        let count = match self.0.wait(&mut events, timeout) {
            Err(Errno::EINTR) => 0,
            other => other?,
        };
        let at = Instant::now();
        let tokens = events[..count].iter().map(EpollEvent::data);
        let sockets = tokens.clone().filter(|&token| token < ALARM).collect();
        if tokens.into_iter().any(|token| token == ORDERS) && !control.read()? {
            return Ok(None);
        }
        Ok(Some(Wakeup { at, sockets }))
    }
}
