//! The `karush` program: arguments and output, and nothing else.

mod certified;
mod failure;
mod number;
mod output;
mod picture;
mod problem;
mod ranges;
mod report;
mod stochastic;
mod svm;
mod trace;
mod verdict;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use karush::format::Encoding;

use failure::{Failure, print, settle};

const EXAMPLES: &str = "Examples:
  karush solve plan.mps                          solve, and print a summary
  karush solve plan.lp --certify -o answer.json  prove bounds on the optimum, and keep the answer
  karush solve plan.mps --ranges                 say how far each cost and limit can move
  karush solve plan.lp --explain                 name the constraints that conflict
  karush dual plan.lp                            print the Lagrange dual
  karush svm tune rows.csv rows.model            scale, choose C and gamma, and train
  karush svm predict new.csv rows.model labels   predict for new rows";

/// Convex optimization by Lagrangian duality: write the primal; get the dual and the solution.
///
/// Exit status: 0 for a conclusive answer, 1 for a run that ended without one or a solution that fails
/// verification, 2 for bad usage or input.
#[derive(Parser)]
#[command(name = "karush", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The encoding of problems, data and solutions that have no byte-order mark, such as windows-1252
    #[arg(long, global = true, value_name = "NAME", default_value = "utf-8", display_order = 100)]
    encoding: Encoding,
}

#[derive(Subcommand)]
enum Command {
    /// Solve a linear, convex quadratic or conic program
    Solve(problem::Solve),
    /// Judge a solution from any solver
    Verify(verify::Verify),
    /// Derive a problem's Lagrange dual, and print it or write it to a file
    Dual(problem::Dual),
    /// Write a problem in another format
    Convert(problem::Convert),
    /// Train or apply a support vector machine, with LIBSVM's flags and files
    #[command(subcommand)]
    Svm(Box<svm::Command>),
    /// Print a script that completes these commands in a shell
    Completions { shell: Shell },
}

#[allow(dead_code, reason = "the Python package builds this file as a library")]
fn main() -> ExitCode {
    ExitCode::from(exit_status(std::env::args_os()))
}

/// Runs a command line. The Python package's `karush` command is a call of this.
pub fn exit_status(arguments: impl Iterator<Item = OsString>) -> u8 {
    // Once it has freed a block this large, glibc reuses memory instead of asking the kernel for fresh pages. None is touched.
    let _ = std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(30 << 20);
    // Unless this signal is caught, a limit on the size of files kills the program before it can clear up and say why.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let outcome = match Arguments::try_parse_from(svm::rewrite_weights(arguments)) {
        Ok(arguments) => run(arguments.command),
        Err(misuse) if misuse.use_stderr() => misuse.exit(),
        Err(help) => settle(help.print()),
    };
    outcome.map_or_else(Failure::report, |()| 0)
}

fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Solve(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Dual(command) => command.run(),
        Command::Convert(command) => command.run(),
        Command::Svm(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "karush", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}
