//! The matrix of the linearised conditions, on the free columns, the releases and the ties.

use crate::cone::Ties;
use crate::linalg::{Alarm, Sparse};
use crate::program::Qp;

/// Its upper triangle, with zeros on the diagonal, and the diagonal. `None` if the alarm rang.
pub(super) fn assemble(flat: &Qp, free: &[usize], ties: &Ties, alarm: &Alarm) -> Option<(Sparse, Vec<f64>)> {
    let (first_tie, mut places) = (free.len() + ties.release_count, vec![usize::MAX; flat.columns()]);
    let order = first_tie + ties.len();
    free.iter().enumerate().for_each(|(place, &j)| places[j] = place);
    let rows = flat.matrix.select_transposed(free, &Vec::from_iter(0..flat.rows()));
    let mut upper = Sparse::with_capacity(order, order, flat.hessian.stored() / 2 + rows.nonzeros() + order);
    let (mut column, mut diagonal) = (Vec::new(), Vec::with_capacity(order));
    for (place, &j) in free.iter().enumerate() {
        flat.hessian
            .for_column(j, |i, value| column.extend((places[i] < place).then_some((places[i], value))));
        upper.push_column(column.drain(..).chain([(place, 0.0)]));
        diagonal.push(flat.hessian.get(j, j));
    }
    (free.len()..first_tie).for_each(|place| upper.push_column([(place, 0.0)]));
    diagonal.resize(first_tie, 0.0);
    diagonal.extend(ties.compliances.iter().map(|compliance| -compliance));

    let (mut sums, mut touched) = (vec![None; free.len()], Vec::new());
    for (t, release) in ties.releases.iter().enumerate() {
        let last =
            release.map(|(own, value)| (free.len() + own, value)).into_iter().chain([(first_tie + t, 0.0)]);
        let mut weights = ties.weights.column(t);
        if weights.len() == 1 {
            let (i, weight) = weights.next()?;
            upper.push_column(rows.column(i).map(|(place, value)| (place, weight * value)).chain(last));
            continue;
        } else if alarm.has_rung() {
            return None;
        }
        for (i, weight) in weights {
            for (place, value) in rows.column(i) {
                touched.extend(sums[place].is_none().then_some(place));
                *sums[place].get_or_insert(0.0) += weight * value;
            }
        }
        touched.sort_unstable();
        upper.push_column(
            touched.drain(..).filter_map(|place| Some((place, sums[place].take()?))).chain(last),
        );
    }
    Some((upper, diagonal))
}
