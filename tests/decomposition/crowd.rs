//! Threads that stand in for processes.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use karush::decomposition::{Communicator, Reduction};

/// The name of a call, and its values.
type Message = (&'static str, Vec<f64>);

/// It has a channel to each of the others. A process that has left, or makes another call, fails the rest and cannot hang them.
struct Member {
    rank: usize,
    senders: Vec<Sender<Message>>,
    receivers: Mutex<Vec<Receiver<Message>>>,
}

impl Member {
    fn exchange(&self, call: &'static str, values: &[f64]) -> Vec<Vec<f64>> {
        self.senders.iter().for_each(|sender| sender.send((call, values.to_vec())).unwrap());
        let receive = |receiver: &Receiver<Message>| {
            let (theirs, received) = receiver.recv().unwrap();
            assert_eq!((theirs, received.len()), (call, values.len()));
            received
        };
        self.receivers.lock().unwrap().iter().map(receive).collect()
    }
}

impl Communicator for Member {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.senders.len()
    }

    fn reduce(&self, values: &mut [f64], reduction: Reduction) {
        let all = self.exchange(if reduction == Reduction::Sum { "sum" } else { "maximum" }, values);
        for (k, value) in values.iter_mut().enumerate() {
            let terms = all.iter().map(|theirs| theirs[k]);
            *value = match reduction {
                _ if self.rank > 0 => f64::NAN,
                Reduction::Sum => terms.sum(),
                Reduction::Maximum => terms.fold(f64::NEG_INFINITY, f64::max),
            };
        }
    }

    fn broadcast(&self, values: &mut [f64], from: usize) {
        values.copy_from_slice(&self.exchange("broadcast", values)[from]);
    }
}

/// What each of so many processes returns.
pub fn on_processes<R: Send>(size: usize, work: impl Fn(&dyn Communicator) -> R + Sync) -> Vec<R> {
    let mut members = Vec::from_iter((0..size).map(|rank| Member {
        rank,
        senders: Vec::new(),
        receivers: Mutex::default(),
    }));
    for (from, to) in (0..size * size).map(|pair| (pair / size, pair % size)) {
        let (sender, receiver) = channel();
        members[from].senders.push(sender);
        members[to].receivers.get_mut().unwrap().push(receiver);
    }
    let work = &work;
    thread::scope(|scope| {
        let threads = Vec::from_iter(members.into_iter().map(|member| scope.spawn(move || work(&member))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
