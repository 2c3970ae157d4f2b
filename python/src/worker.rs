//! Runs the library on other threads, while the calling one waits without the GIL and watches for signals.
//!
//! Each Python thread has its own pool, as with OpenMP, so that one's long job never holds up another's. rayon's global pool is
//! not used, because its threads are missing after a `fork` and it cannot be made anew. Workers never touch the interpreter:
//! they send callbacks to the calling thread, where a notebook's output and context variables belong.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;
use std::{env, process};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Failure, Result};

/// How long Ctrl-C may go unnoticed. Each look takes the GIL.
const POLL: Duration = Duration::from_millis(50);

/// That of a main thread, where a Rust program would run the same code.
const STACK_BYTES: usize = 8 << 20;

type Callback = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

enum Message {
    Call(Callback),
    Done,
}

struct Team {
    pool: ThreadPool,
    inbox: Receiver<Message>,
}

/// A team between jobs, and the process that has its threads.
struct Idle(ManuallyDrop<Option<Team>>, u32);

thread_local! {
    /// On a Python thread. There are several if a callback has called karush.
    static IDLE: RefCell<Vec<Idle>> = const { RefCell::new(Vec::new()) };
    /// On a worker.
    static CALLER: OnceCell<Sender<Message>> = const { OnceCell::new() };
}

impl Idle {
    /// After a `fork` the team is leaked: its locks may be held by threads that no longer exist.
    fn take(&mut self) -> Option<Team> {
        if self.1 == process::id() { self.0.take() } else { None }
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.take();
    }
}

impl Team {
    fn new() -> Result<Self> {
        let (outbox, inbox) = channel();
        let pool = ThreadPoolBuilder::new()
            .num_threads(thread_count())
            .stack_size(STACK_BYTES)
            .thread_name(|index| format!("karush-{index}"))
            .start_handler(move |_| CALLER.with(|caller| drop(caller.set(outbox.clone()))))
            .build()
            .map_err(|error| Failure::Binding("KarushError", format!("cannot start a thread: {error}")))?;
        Ok(Self { pool, inbox })
    }

    /// Runs the job's callbacks until it is done.
    fn serve(&mut self, py: Python<'_>) -> PyResult<()> {
        loop {
            let inbox = &mut self.inbox;
            match py.detach(move || inbox.recv_timeout(POLL)) {
                Ok(Message::Done) => return Ok(()),
                Ok(Message::Call(callback)) => callback(py)?,
                Err(_) => {}
            }
            py.check_signals()?;
        }
    }
}

/// 0 stands for all cores. joblib shares the cores among its processes through `OMP_NUM_THREADS`.
fn thread_count() -> usize {
    let count = |name| env::var(name).ok()?.parse().ok();
    count("RAYON_NUM_THREADS").or_else(|| count("OMP_NUM_THREADS")).unwrap_or(0)
}

/// Runs a job that watches `flag`.
///
/// If a signal handler or a callback raises an exception, the flag is set and this returns at once. The job is left to end by
/// itself, with its team, so even a step that cannot be interrupted does not keep the user waiting.
pub fn run_until<T: Send + 'static>(
    py: Python<'_>,
    flag: &AtomicBool,
    job: impl FnOnce() -> karush::Result<T> + Send + 'static,
) -> Result<T> {
    let mut team =
        IDLE.with_borrow_mut(Vec::pop).and_then(|mut idle| idle.take()).map_or_else(Team::new, Ok)?;
    let (sender, result) = channel();
    team.pool.spawn(move || {
        let _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
        send(Message::Done);
    });
    team.serve(py).inspect_err(|_| flag.store(true, Ordering::Relaxed))?;
    IDLE.with_borrow_mut(|idle| idle.push(Idle(ManuallyDrop::new(Some(team)), process::id())));
    Ok(result.recv().map_err(Failure::internal)?.map_err(panicked)??)
}

/// Runs a job that has no way to be stopped.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    job: impl FnOnce() -> karush::Result<T> + Send + 'static,
) -> Result<T> {
    run_until(py, &AtomicBool::new(false), job)
}

/// Runs a job that is sure to be short and to use one thread, without the cost of waking another.
pub fn run_here<T: Send>(py: Python<'_>, job: impl FnOnce() -> karush::Result<T> + Send) -> Result<T> {
    Ok(py.detach(|| catch_unwind(AssertUnwindSafe(job))).map_err(panicked)??)
}

/// From within a job, has the calling thread run `callback`. There is no answer if it raises, or if the job was abandoned.
pub fn call_back<T: Send + 'static>(
    callback: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
) -> Option<T> {
    let (sender, answer) = channel();
    send(Message::Call(Box::new(move |py| callback(py).map(|value| drop(sender.send(value))))));
    answer.recv().ok()
}

fn send(message: Message) {
    CALLER.with(|caller| drop(caller.get().map(|caller| caller.send(message))));
}

fn panicked(payload: Box<dyn Any + Send>) -> Failure {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    Failure::internal(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic"))
}
