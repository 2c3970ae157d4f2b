//! A Gram matrix with the types of its kernel and points erased, computed when first needed.

use std::any::Any;
use std::fmt;

use std::sync::{Arc, OnceLock};

use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::batch::as_standard;
use super::copies::Copies;
use super::enclosure::between;
use super::explicit::as_feature_map;
use super::known_product::KnownProduct;
use super::source::Source;
use super::{Dataset, Expansion, Kernel, LongSums, Sample, Standard};
use crate::error::{Error, Result, within_limit};
use crate::interval::Interval;
use crate::linalg::dense::eigenpairs;
use crate::linalg::vector::{all_finite, norm_inf};
use crate::linalg::{MAX_DENSE_ORDER, Sparse, Symmetric, Threads, claim, semidefinite_within};

/// The negative eigenvalues that computing kernel values, or writing them to twelve digits, may leave.
const KERNEL_NOISE: f64 = 1e-9;

/// Columns computed in one call of the kernel: enough to repay laying the rows out in panels.
const STRIPE: usize = 256;

/// A rough cost of one kernel value, in multiplications, for deciding whether to use threads.
const FLOPS_PER_VALUE: f64 = 100.0;

/// The relative difference between `k(u, v)` and `k(v, u)` that rounding cannot explain.
const ASYMMETRY: f64 = 1e-10;

/// One list of points under a kernel. Lists that meet have the same kernel, and so the same type.
trait List: Any + Send + Sync {
    fn len(&self) -> usize;
    fn is_semidefinite(&self) -> bool;
    fn is_same(&self, other: &dyn List) -> bool;
    fn as_standard(&self) -> Option<(Standard, Vec<&Sample>)>;
    /// A point's features, if the kernel is a feature map.
    fn mapped(&self, point: usize) -> Option<Vec<f64>>;
    fn diagonal(&self) -> Vec<f64>;
    /// The exact value between one of this list and one of another, and whether the kernel itself enclosed it.
    fn enclose(&self, own: usize, other: &dyn List, others: usize) -> (Interval, bool);
    /// The kernel values between some of this list and some of another.
    fn block(&self, rows: &[usize], other: &dyn List, columns: &[usize]) -> DMatrix<f64>;
    /// The function with these coefficients on this list, at the points of another.
    fn expand(&self, coefficients: &[f64], remainder: Option<Sample>, other: &dyn List) -> Vec<f64>;
}

struct Typed<K: Kernel> {
    kernel: Arc<K>,
    points: Dataset<K::Input>,
}

fn points_of<K: Kernel>(list: &dyn List) -> &Dataset<K::Input> {
    let typed: Option<&Typed<K>> = (list as &dyn Any).downcast_ref();
    &typed.expect("a feature vector's lists all have its kernel").points
}

impl<K: Kernel> List for Typed<K> {
    fn len(&self) -> usize {
        self.points.len()
    }

    fn is_semidefinite(&self) -> bool {
        self.kernel.is_semidefinite()
    }

    fn is_same(&self, other: &dyn List) -> bool {
        self.points.is_same(points_of::<K>(other))
    }

    fn as_standard(&self) -> Option<(Standard, Vec<&Sample>)> {
        as_standard(&*self.kernel, &self.points)
    }

    fn mapped(&self, point: usize) -> Option<Vec<f64>> {
        as_feature_map(&*self.kernel).map(|map| map.of(&self.points[point]))
    }

    fn diagonal(&self) -> Vec<f64> {
        self.points.iter().map(|x| self.kernel.evaluate(x, x)).collect()
    }

    fn enclose(&self, own: usize, other: &dyn List, others: usize) -> (Interval, bool) {
        let (u, v) = (&self.points[own], &points_of::<K>(other)[others]);
        let computed = || Interval::from(self.kernel.evaluate(u, v)).hull(self.kernel.evaluate(v, u).into());
        between(self.kernel.enclose(u, v)).map_or_else(|| (computed(), false), |value| (value, true))
    }

    fn block(&self, rows: &[usize], other: &dyn List, columns: &[usize]) -> DMatrix<f64> {
        self.kernel.block(
            &self.points.subset(rows.iter().copied()),
            &points_of::<K>(other).subset(columns.iter().copied()),
        )
    }

    fn expand(&self, coefficients: &[f64], remainder: Option<Sample>, other: &dyn List) -> Vec<f64> {
        let function = Expansion::new(
            Arc::clone(&self.kernel),
            vec![self.points.clone()],
            coefficients.to_vec(),
            remainder,
        );
        function.evaluate_all(points_of::<K>(other)).data.into()
    }
}

/// The matrix `Kᵢⱼ = k(xᵢ, xⱼ)`. It shares the caller's points, and may stand in an expression
/// like any matrix.
#[derive(Clone)]
pub struct Gram {
    lists: Vec<Arc<dyn List>>,
    known: Arc<Known>,
    product: Option<Arc<KnownProduct>>,
    /// It is to be treated as semidefinite, untested.
    is_vouched: bool,
}

/// What has been computed so far.
#[derive(Default)]
struct Known {
    matrix: OnceLock<Result<Symmetric>>,
    diagonal: OnceLock<Vec<f64>>,
    features: OnceLock<Option<Sparse>>,
    extent: OnceLock<Option<(usize, usize)>>,
    copies: OnceLock<Option<Copies>>,
    is_confirmed: OnceLock<()>,
}

impl Gram {
    /// The Gram matrix of `points`. Nothing is computed yet.
    pub fn new<K: Kernel>(kernel: K, points: &Dataset<K::Input>) -> Self {
        Self::sharing(Arc::new(kernel), points)
    }

    /// Of no points yet.
    pub(crate) fn empty() -> Self {
        Self { lists: Vec::new(), known: Arc::default(), product: None, is_vouched: false }
    }

    /// The number of points.
    pub fn order(&self) -> usize {
        self.lists.iter().map(|list| list.len()).sum()
    }

    /// All the entries.
    ///
    /// # Errors
    /// If there are over 10,000 points, or the kernel is not finite or not symmetric on them.
    pub fn to_matrix(&self) -> Result<DMatrix<f64>> {
        let (matrix, order) = (self.matrix(Threads::All)?, self.order());
        Ok(DMatrix::from_iterator(order, order, (0..order).flat_map(|j| matrix.column_values(j)).copied()))
    }

    /// Tests the entries: with the diagonal scaled to 1, no eigenvalue may be below −10⁻⁹.
    ///
    /// # Errors
    /// As for [`to_matrix`](Self::to_matrix).
    pub fn is_semidefinite(&self) -> Result<bool> {
        Ok(semidefinite_within(self.matrix(Threads::All)?, &|_| KERNEL_NOISE, Threads::All)?.is_ok())
    }

    /// Refuses a matrix that is not semidefinite, with the eigenvector that shows it, unless a theorem vouches for it.
    pub(crate) fn confirm_semidefinite(&self, threads: Threads) -> Result<()> {
        if self.is_vouched || self.is_semidefinite_by_theorem() || self.known.is_confirmed.get().is_some() {
            return Ok(());
        }
        if semidefinite_within(self.matrix(threads)?, &|_| KERNEL_NOISE, threads)?.is_ok() {
            self.known.is_confirmed.get_or_init(|| ());
            return Ok(());
        }
        let (matrix, order) = (self.matrix(threads)?, self.order());
        // As in the test, with the diagonal scaled to 1.
        let units: Vec<f64> = matrix
            .diagonal()
            .iter()
            .map(|own| if own.is_normal() { own.abs().sqrt().recip() } else { 1.0 })
            .collect();
        let scaled = Mat::from_fn(order, order, |i, j| matrix.get(i, j) * units[i] * units[j]);
        let (values, vectors) = eigenpairs(&scaled, threads.par((order as f64).powi(3)))
            .ok_or_else(|| Error::Overflow { what: "the kernel".into() })?;
        let direction = vectors.col(0).iter().zip(units).map(|(entry, unit)| entry * unit).collect();
        Err(Error::IndefiniteKernel { direction, value: values[0] })
    }

    pub(crate) fn sharing<K: Kernel>(kernel: Arc<K>, points: &Dataset<K::Input>) -> Self {
        Self { lists: vec![Arc::new(Typed { kernel, points: points.clone() })], ..Self::empty() }
    }

    pub(crate) fn vouch(&mut self) {
        self.is_vouched = true;
    }

    pub(crate) fn is_vouched(&self) -> bool {
        self.is_vouched
    }

    /// The same matrix, whose product by these coefficients need not be computed.
    pub(super) fn knowing(&self, product: KnownProduct) -> Self {
        Self { product: Some(Arc::new(product)), ..self.clone() }
    }

    pub(crate) fn forget_product(&mut self) {
        self.product = None;
    }

    /// Knowing the product by these coefficients instead, if they are a multiple of the known ones but for rounding.
    pub(crate) fn aligned_with(self, coefficients: &[f64]) -> Self {
        let product = self.product.as_ref().and_then(|product| product.aligned_with(coefficients));
        Self { product: product.map(Arc::new), ..self }
    }

    /// By how much each entry of that product may be wrong.
    pub(crate) fn doubt(&self) -> f64 {
        self.product.as_ref().map_or(0.0, |product| product.doubt)
    }

    /// `Φ(xᵢ)` as columns, for a linear kernel or a feature map.
    pub(crate) fn features(&self) -> Option<&Sparse> {
        // Not inside `get_or_init`, for the same reason as the matrix: a feature map may use threads.
        let known = &self.known.features;
        if known.get().is_none() {
            let written = self.write_features();
            known.get_or_init(|| written);
        }
        known.wait().as_ref()
    }

    /// The most rows and the most entries that [`features`](Self::features) has.
    pub(crate) fn extent(&self) -> Option<(usize, usize)> {
        let extent = self.known.extent.get().copied().unwrap_or_else(|| self.measure_extent());
        *self.known.extent.get_or_init(|| extent)
    }

    /// For a standard kernel.
    pub(super) fn copies(&self) -> Option<&Copies> {
        self.known.copies.get_or_init(|| Copies::among(&self.as_standard()?.1)).as_ref()
    }

    /// `w`, if it is [kept beside](Self::keeping) these coefficients.
    pub(crate) fn kept_weights(&self, coefficients: &[f64]) -> Option<&[f64]> {
        let product = self.product.as_ref()?;
        product.weights.as_deref().filter(|_| product.coefficients == coefficients)
    }

    /// The features and `w`, if [`times`](Self::times) goes through them, and so meets no kernel value.
    fn written_out(&self, coefficients: &[f64]) -> Option<(&Sparse, Vec<f64>)> {
        if let Some(weights) = self.kept_weights(coefficients) {
            return Some((self.features()?, weights.to_vec()));
        }
        let features =
            (self.product.is_none() && self.known.matrix.get().is_none()).then(|| self.features())??;
        Some((features, LongSums::of_product(features, coefficients).rounded()))
    }

    /// By how much rounding may move `βᵀKβ`, if it is found by [`times`](Self::times).
    pub(crate) fn rounding_in_form(&self, coefficients: &[f64]) -> Result<f64> {
        let sizes = coefficients.iter().map(|beta| beta.abs()).enumerate();
        let Some((features, w)) = self.written_out(coefficients) else {
            let diagonal = self.diagonal()?;
            return Ok(sizes
                .map(|(i, size)| size * (self.doubt() + f64::EPSILON * size * diagonal[i].abs()))
                .sum());
        };
        // The second term is what twice the digits leave.
        let lost = f64::EPSILON * norm_inf(self.diagonal()?) * sizes.clone().map(|size| size.1).sum::<f64>();
        let terms = |i: usize| features.column(i).map(|(k, x)| (x * w[k]).abs()).sum::<f64>();
        Ok(sizes.filter(|size| size.1 > 0.0).map(|(i, size)| f64::EPSILON * size * (terms(i) + lost)).sum())
    }

    pub(super) fn as_standard(&self) -> Option<(Standard, Vec<&Sample>)> {
        let mut lists = self.lists.iter().map(|list| list.as_standard());
        let (kernel, mut samples) = lists.next()??;
        samples.extend(lists.flatten().flat_map(|list| list.1));
        Some((kernel, samples))
    }

    /// Each point's features, if the kernel is a feature map.
    pub(super) fn mapped(&self) -> impl Iterator<Item = Option<Vec<f64>>> {
        self.lists.iter().flat_map(|list| (0..list.len()).map(|point| list.mapped(point)))
    }

    fn is_semidefinite_by_theorem(&self) -> bool {
        self.lists.iter().all(|list| list.is_semidefinite())
    }

    /// Whether its [enclosed entries](Self::enclosed_entry) hold a matrix that a theorem makes semidefinite.
    pub(crate) fn is_proved_kernel(&self) -> bool {
        self.is_semidefinite_by_theorem()
            && self.lists.iter().all(|list| list.len() == 0 || list.enclose(0, &**list, 0).1)
    }

    pub(crate) fn enclosed_entry(&self, row: usize, column: usize) -> Interval {
        let locate = |mut point: usize| {
            let mut lists = self.lists.iter();
            loop {
                let list = lists.next().expect("the point is in range");
                let Some(later) = point.checked_sub(list.len()) else { return (&**list, point) };
                point = later;
            }
        };
        let ((list, own), (other, others)) = (locate(row), locate(column));
        list.enclose(own, other, others).0
    }

    /// Where the points of `part`, a single list under the same kernel, start among these.
    pub(crate) fn offset_of(&self, part: &Self) -> Option<usize> {
        let position = self.lists.iter().position(|list| list.is_same(&*part.lists[0]))?;
        Some(self.lists[..position].iter().map(|list| list.len()).sum())
    }

    /// Appends the points of `part`, unless they are here already.
    pub(crate) fn include(&mut self, part: &Self) {
        if self.offset_of(part).is_none() {
            self.lists.extend(part.lists.iter().cloned());
            (self.known, self.product) = Default::default();
        }
    }

    /// `Σ βᵢΦ(xᵢ)` over these points, under the kernel that made them.
    pub(crate) fn expansion<K: Kernel>(&self, kernel: Arc<K>, coefficients: &[f64]) -> Expansion<K> {
        let centres = self.lists.iter().map(|list| points_of::<K>(&**list).clone()).collect();
        let remainder = self.kept_weights(coefficients).and_then(|_| self.remainder(coefficients, 1.0));
        Expansion::new(kernel, centres, coefficients.to_vec(), remainder)
    }

    /// `Σ βᵢk(xᵢ, x)` at each point `x` of `part`.
    pub(crate) fn expand_at(&self, coefficients: &[f64], part: &Self) -> Vec<f64> {
        let (mut values, mut start) = (vec![0.0; part.order()], 0);
        let mut remainder = self.kept_weights(coefficients).and_then(|_| self.remainder(coefficients, 1.0));
        for list in &self.lists {
            let share =
                list.expand(&coefficients[start..start + list.len()], remainder.take(), &*part.lists[0]);
            values.iter_mut().zip(share).for_each(|(value, share)| *value += share);
            start += list.len();
        }
        values
    }

    pub(crate) fn diagonal(&self) -> Result<&[f64]> {
        let diagonal =
            self.known.diagonal.get_or_init(|| self.lists.iter().flat_map(|list| list.diagonal()).collect());
        if all_finite(diagonal) { Ok(diagonal) } else { Err(Error::Overflow { what: "the kernel".into() }) }
    }

    /// The greatest distance in feature space from the first point to another.
    pub(crate) fn spread(&self) -> Result<f64> {
        let (first, diagonal) = (self.block(&Vec::from_iter(0..self.order()), &[0])?, self.diagonal()?);
        let squared = |(i, own): (usize, &f64)| own - 2.0 * first[i] + diagonal[0];
        Ok(diagonal.iter().enumerate().map(squared).fold(0.0, f64::max).sqrt())
    }

    /// `Kβ`.
    pub(crate) fn times(&self, coefficients: &[f64]) -> Result<Vec<f64>> {
        if let Some(product) = self.product.as_ref().filter(|product| product.coefficients == coefficients) {
            return Ok(product.values.clone());
        }
        if let Some((features, w)) = self.written_out(coefficients) {
            return Ok((0..self.order()).map(|point| features.column_dot(point, &w)).collect());
        }
        if self.known.matrix.get().is_none() {
            let terms = Vec::from_iter(coefficients.iter().copied().enumerate().filter(|term| term.1 != 0.0));
            return Source::new::<f64>(self).sums::<f64>(
                &terms,
                &Vec::from_iter(0..self.order()),
                Threads::All,
            );
        }
        let mut values = vec![0.0; coefficients.len()];
        self.matrix(Threads::All)?.add_product(&mut values, coefficients);
        Ok(values)
    }

    pub(crate) fn matrix(&self, threads: Threads) -> Result<&Symmetric> {
        if self.known.matrix.get().is_none() {
            // Not inside `get_or_init`: a rayon worker that waits there could steal a job that enters it again.
            let computed = self.compute(threads);
            self.known.matrix.get_or_init(|| computed);
        }
        self.known.matrix.wait().as_ref().map_err(Error::clone)
    }

    fn compute(&self, threads: Threads) -> Result<Symmetric> {
        let order = self.order();
        within_limit("the number of points in a Gram matrix", order, MAX_DENSE_ORDER)?;
        claim("the Gram matrix", 8.0 * (order * (order + 4 * STRIPE)) as f64)?;
        let (mut matrix, all) = (Mat::zeros(order, order), Vec::from_iter(0..order));
        let (mut stripes, mut remaining) = (Vec::new(), matrix.as_mut());
        for columns in all.chunks(STRIPE) {
            let stripe;
            (stripe, remaining) = remaining.split_at_col_mut(columns.len());
            stripes.push((columns, stripe));
        }
        let fill = |(columns, stripe): &mut (&[usize], MatMut<'_, f64>)| {
            stripe.copy_from(MatRef::from_column_major_slice(
                self.block(&all, columns)?.as_slice(),
                order,
                columns.len(),
            ));
            Ok::<(), Error>(())
        };
        match threads.for_flops(FLOPS_PER_VALUE * (order * order) as f64) {
            1 => stripes.iter_mut().try_for_each(fill)?,
            count => {
                let share = stripes.len().div_ceil(count);
                stripes.par_chunks_mut(share).try_for_each(|share| share.iter_mut().try_for_each(fill))?;
            }
        }
        if !matrix.is_all_finite() {
            return Err(Error::Overflow { what: "the kernel".into() });
        }
        symmetrise(&mut matrix)?;
        Ok(Symmetric::Dense(matrix))
    }

    /// The entries in these rows and columns.
    pub(crate) fn block(&self, rows: &[usize], columns: &[usize]) -> Result<DMatrix<f64>> {
        if let Some(Ok(matrix)) = self.known.matrix.get() {
            return Ok(DMatrix::from_fn(rows.len(), columns.len(), |i, j| matrix.get(rows[i], columns[j])));
        }
        let (mut whole, by_rows) = (DMatrix::zeros(rows.len(), columns.len()), self.by_list(rows));
        for (other, (across, of_other)) in self.lists.iter().zip(self.by_list(columns)) {
            for (list, (down, of_list)) in self.lists.iter().zip(&by_rows) {
                let block = list.block(of_list, &**other, &of_other);
                if block.shape() != (down.len(), across.len()) {
                    let found = format!("{}×{}", block.nrows(), block.ncols());
                    return Err(Error::argument(
                        "the kernel's block",
                        "as large as the lists of points",
                        found,
                    ));
                }
                for (&j, column) in across.iter().zip(block.column_iter()) {
                    down.iter().zip(&column).for_each(|(&i, &value)| whole[(i, j)] = value);
                }
            }
        }
        Ok(whole)
    }

    /// For each list, which of these points are its own, and their places in it.
    fn by_list(&self, points: &[usize]) -> Vec<(Vec<usize>, Vec<usize>)> {
        let mut start = 0;
        let own = |list: &Arc<dyn List>| {
            let span = start..start + list.len();
            start = span.end;
            points
                .iter()
                .enumerate()
                .filter(|(_, point)| span.contains(point))
                .map(|(k, point)| (k, point - span.start))
                .unzip()
        };
        self.lists.iter().map(own).collect()
    }
}

/// Evens out rounding between the two triangles, and refuses any larger difference.
fn symmetrise(matrix: &mut Mat<f64>) -> Result<()> {
    let roots: Vec<f64> = (0..matrix.ncols()).map(|j| matrix[(j, j)].abs().sqrt()).collect();
    for j in 0..matrix.ncols() {
        for i in 0..j {
            let (upper, lower) = (matrix[(i, j)], matrix[(j, i)]);
            if (upper - lower).abs() > ASYMMETRY * (upper.abs() + roots[i] * roots[j]) {
                let found = format!("{upper} on points {i} and {j}, and {lower} on {j} and {i}");
                return Err(Error::argument("the kernel", "symmetric", found));
            }
            matrix[(i, j)] = lower;
        }
    }
    Ok(())
}

impl fmt::Debug for Gram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gram").field("order", &self.order()).finish_non_exhaustive()
    }
}
