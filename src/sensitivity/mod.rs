//! The derivative of a solution by the program's numbers, from the implicit function theorem.
//!
//! With `B = [I; A]`, a solution has `∇f(x) + Bᵀy = 0`, and `y` is normal to the limits and cones at `Bx`. Near a solution that
//! is strictly complementary, the second condition comes down to some [ties](crate::cone::Ties) `T`: combinations of the rows that are held,
//! either rigidly or, along a cone's curved boundary, with a compliance `C`. A change of the data moves the gradient by `g` and the
//! activities by `e` beyond their limits, and the solution then moves by
//!
//! ```text
//! [ P    (TB)ᵀ ] [ dx ]     [ g  ]
//! [ TB   −C    ] [ ν  ] = − [ Te ],      dy = Tᵀν.
//! ```
//!
//! The matrix is symmetric, so the map from `(g, e)` to `(dx, dy)` is its own adjoint, and one factorisation serves forward and
//! in reverse.

mod active;
mod assemble;
mod continuation;
mod kink;
mod linearisation;
mod system;

pub(crate) use active::Forcing;
pub use kink::Kink;
pub(crate) use linearisation::Linearisation;
