//! The processes that a launcher such as `mpirun` or `srun` has started.

use super::communicator::{Alone, Communicator};
use crate::error::{Error, Result};

/// Where Open MPI, MPICH and Slurm tell a process how many there are.
const SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// All the processes that were started together, or this one alone if no launcher started several.
///
/// It starts MPI, so call it once. Dropping it ends MPI, and waits for the other processes to do the same. A panic ends them all.
///
/// # Errors
/// If there are several processes and karush was built without the feature `mpi`, or if MPI has been started before.
pub fn world() -> Result<Box<dyn Communicator>> {
    let size = SIZES.iter().find_map(|name| std::env::var(name).ok()?.parse::<usize>().ok());
    if size.is_some_and(|size| size > 1) { start() } else { Ok(Box::new(Alone)) }
}

#[cfg(not(feature = "mpi"))]
fn start() -> Result<Box<dyn Communicator>> {
    let what = "a run on several processes by a build without MPI".into();
    Err(Error::Unsupported { what, advice: "build karush with `--features mpi`" })
}

#[cfg(feature = "mpi")]
fn start() -> Result<Box<dyn Communicator>> {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or(Error::Unsupported {
            what: "starting MPI twice".into(),
            advice: "keep the first `world`, or implement `Communicator` on your own MPI communicator",
        })?;
    Ok(Box::new(over_mpi::World(universe)))
}

#[cfg(feature = "mpi")]
mod over_mpi {
    use mpi::collective::{Root, SystemOperation};
    use mpi::environment::Universe;
    use mpi::topology::Communicator as _;

    use crate::decomposition::{Communicator, Reduction};

    pub(super) struct World(pub(super) Universe);

    impl Communicator for World {
        fn rank(&self) -> usize {
            self.0.world().rank() as usize
        }

        fn size(&self) -> usize {
            self.0.world().size() as usize
        }

        fn reduce(&self, values: &mut [f64], reduction: Reduction) {
            let operation = match reduction {
                Reduction::Sum => SystemOperation::sum(),
                Reduction::Maximum => SystemOperation::max(),
            };
            let world = self.0.world();
            match world.rank() {
                0 => world.process_at_rank(0).reduce_into_root(&values.to_vec()[..], values, operation),
                _ => world.process_at_rank(0).reduce_into(&*values, operation),
            }
        }

        fn broadcast(&self, values: &mut [f64], from: usize) {
            self.0.world().process_at_rank(from as i32).broadcast_into(values);
        }
    }

    impl Drop for World {
        /// Ending MPI in the usual way would wait for processes that are waiting for this one.
        fn drop(&mut self) {
            /// The exit status of a Rust program that panics.
            const PANICKED: i32 = 101;
            if std::thread::panicking() {
                self.0.world().abort(PANICKED);
            }
        }
    }
}
